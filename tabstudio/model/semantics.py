"""Column descriptions as vectors, from a frozen sentence encoder."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from tabstudio import hub
from tabstudio.errors import InputError
from tabstudio.model.encoding import Coder
from tabstudio.progress import Progress, silent
from tabstudio.table.bins.labels import LabelBins

NO_ENCODER = "none"
_YES_NO = {"1": "yes", "true": "yes", "y": "yes", "0": "no", "false": "no", "n": "no"}


class EncoderUnavailable(InputError):
    """A sentence encoder that could not be loaded. Pretraining can do without one."""

    def __init__(self, name: str, reason: object) -> None:
        super().__init__(
            f'The sentence encoder "{name}" could not be loaded ({hub.brief_reason(reason)}). Give a '
            "folder that holds one (--encoder FOLDER), or train on learned column embeddings alone (--encoder none)."
        )


_load = functools.cache(hub.load)


def embed(texts: Sequence[str], name: str, progress: Progress = silent) -> np.ndarray:
    """Unit vectors, one a text. Without an encoder they are zeros, and the columns' residuals do the work."""
    if name == NO_ENCODER:
        return np.zeros((len(texts), 1), np.float32)
    try:
        folder = hub.fetch(name, progress)
        _load(folder)
    except Exception as error:  # the hub, its HTTP client and transformers share no base class
        raise EncoderUnavailable(name, error) from error
    stacked = torch.stack([_vector(text, folder) for text in texts])
    return torch.nn.functional.normalize(stacked, dim=1).numpy()


@functools.lru_cache(maxsize=10_000)  # matching with a base asks for a description once for each of its tables
@torch.inference_mode()
def _vector(text: str, folder: Path) -> torch.Tensor:
    """One at a time, so that equal texts give equal vectors whatever their neighbours' lengths."""
    tokenizer, encoder = _load(folder)
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
    return encoder(**tokens).last_hidden_state[0].float().mean(0)


def label_vectors(coders: Sequence[Coder], name: str) -> torch.Tensor:
    """For every class of every column, the vector of its commonest label. Numbers and blanks have zeros."""
    texts = [text for coder in coders for text in _class_texts(coder)]
    vectors = embed([text or "" for text in texts], name)
    has_text = np.array([text is not None for text in texts])
    return torch.tensor(vectors * has_text[:, None]).float()


def _class_texts(coder: Coder) -> list[str | None]:
    """For each class, the blank last, the text that stands for it. The usual spellings of yes and no are made alike."""
    texts: list[str | None] = [None] * (coder.size + 1)
    if isinstance(coder.bins, LabelBins):
        for label, code in zip(coder.bins.labels, coder.bins.label_classes):  # the commonest come first
            if texts[code] is None:
                texts[code] = _YES_NO.get(label.lower(), label) if coder.size == 2 else label
    return texts
