"""Pretrained text models, from the Hugging Face hub or from a folder."""

import json
from pathlib import Path
from typing import Any

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent

_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
_MEGABYTE = 2**20


def _cached(name: str) -> Path | None:
    """The model's folder in the hub's cache, if all its files have arrived."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / "model.safetensors.index.json"
    weights = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    is_complete = all((folder / file).exists() for file in ("tokenizer.json", *weights))
    return folder if is_complete else None


def _download(name: str, progress: Progress) -> Path:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class ProgressBar(tqdm):
        def display(self, *args: object, **kwargs: object) -> None:
            if self.unit == "B" and self.total:
                stage = f"Downloading {name}: {self.n // _MEGABYTE} of {self.total // _MEGABYTE} MB"
                progress(min(self.n / self.total, 1), stage)

    progress(0, f"Downloading {name}")
    return Path(snapshot_download(name, allow_patterns=_MODEL_FILES, ignore_patterns="*/*", tqdm_class=ProgressBar))


def fetch(name: str, progress: Progress = silent) -> Path:
    """The model's folder. The hub is asked only when the model is not on this machine yet."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    return _cached(name) or _download(name, progress)


def brief_reason(error: object) -> str:
    """Why a model could not be loaded, on one short line."""
    return " ".join(str(error).split())[:160]


def load(folder: Path, model_class: str = "AutoModel", dtype: str = "float32") -> tuple[Any, Any]:
    """The tokenizer and the network. No code from the folder is run, and no pickle is opened."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = getattr(transformers, model_class).from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=dtype
    )
    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False), network.eval()


def load_language_model(name: str, progress: Progress, dtype: str = "float32") -> tuple[Any, Any]:
    """The tokenizer and the network of a causal model, which is downloaded if need be."""
    try:
        folder = fetch(name, progress)
        progress(1, f"Loading {name}")
        return load(folder, "AutoModelForCausalLM", dtype)
    except Exception as error:  # the hub, its HTTP client and transformers share no base class
        raise InputError(
            f'The language model "{name}" could not be loaded ({brief_reason(error)}). Give the name '
            "of a causal model on the Hugging Face hub, or a folder that holds one (--language-model)."
        ) from error
