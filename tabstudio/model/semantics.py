"""Column descriptions as vectors, from a frozen sentence encoder."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent

NO_ENCODER = "none"


class EncoderUnavailable(InputError):
    def __init__(self, name: str, reason: object) -> None:
        super().__init__(
            f'The sentence encoder "{name}" could not be loaded ({" ".join(str(reason).split())[:160]}). Give a '
            "folder that holds one (--encoder FOLDER), or train on learned column embeddings alone (--encoder none)."
        )


def fetch(name: str, progress: Progress = silent) -> Path:
    """The folder of a Hugging Face model. The hub is asked only when the model is not on this machine yet."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from tqdm import tqdm

    cached = [try_to_load_from_cache(name, file) for file in ("config.json", "model.safetensors", "tokenizer.json")]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent

    class Bar(tqdm):
        def display(self, *args: object, **kwargs: object) -> None:
            if self.unit == "B" and self.total:
                progress(min(self.n / self.total, 1), f"Downloading {name}: {self.n >> 20} of {self.total >> 20} MB")

    progress(0, f"Downloading {name}")
    wanted = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
    return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns="*/*", tqdm_class=Bar))


@functools.cache
def _load(folder: Path) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encoder = transformers.AutoModel.from_pretrained(folder, use_safetensors=True).eval()
    return transformers.AutoTokenizer.from_pretrained(folder), encoder


def embed(texts: Sequence[str], name: str, progress: Progress = silent) -> np.ndarray:
    """Unit vectors, one a text. Without an encoder they are zeros, and the columns' residuals do the work."""
    if name == NO_ENCODER:
        return np.zeros((len(texts), 1), np.float32)
    try:
        tokenizer, encoder = _load(fetch(name, progress))
    except Exception as error:  # the hub, its HTTP client and transformers share no base class
        raise EncoderUnavailable(name, error) from error
    vectors = {}
    with torch.inference_mode():
        # One at a time, so that equal texts give equal vectors whatever their neighbours' lengths.
        for text in set(texts):
            tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
            vectors[text] = encoder(**tokens).last_hidden_state[0].float().mean(0)
    return torch.nn.functional.normalize(torch.stack([vectors[text] for text in texts]), dim=1).numpy()
