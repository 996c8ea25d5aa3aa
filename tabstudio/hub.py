"""Pretrained text models, from the Hugging Face hub or from a folder."""

import json
from pathlib import Path
from typing import Any

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(config := try_to_load_from_cache(name, "config.json"), str):
        return None
    folder, weights = Path(config).parent, {"model.safetensors"}
    if (index := folder / "model.safetensors.index.json").exists():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return folder if all((folder / file).exists() for file in ("tokenizer.json", *weights)) else None


def fetch(name: str, progress: Progress = silent) -> Path:
    """The model's folder. The hub is asked only when the model is not on this machine yet."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if cached := _cached(name):
        return cached
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Bar(tqdm):
        def display(self, *args: object, **kwargs: object) -> None:
            if self.unit == "B" and self.total:
                progress(min(self.n / self.total, 1), f"Downloading {name}: {self.n >> 20} of {self.total >> 20} MB")

    progress(0, f"Downloading {name}")
    wanted = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
    return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns="*/*", tqdm_class=Bar))


def load(folder: Path, kind: str = "AutoModel", dtype: str = "float32") -> tuple[Any, Any]:
    """The tokenizer and the network. No code from the folder is run, and no pickle is opened."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = getattr(transformers, kind).from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=dtype
    )
    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False), network.eval()


def load_language_model(name: str, progress: Progress, dtype: str = "float32") -> tuple[Any, Any]:
    try:
        folder = fetch(name, progress)
        progress(1, f"Loading {name}")
        return load(folder, "AutoModelForCausalLM", dtype)
    except Exception as error:  # the hub, its HTTP client and transformers share no base class
        raise InputError(
            f'The language model "{name}" could not be loaded ({" ".join(str(error).split())[:160]}). Give the name '
            "of a causal model on the Hugging Face hub, or a folder that holds one (--language-model)."
        ) from error
