"""Pretrained text models, from the Hugging Face hub or from a folder."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple

from tabstudio.errors import DISK_FULL, InputError, explain
from tabstudio.progress import Progress, silent

_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]


class Pinned(NamedTuple):
    """The commit of a model that was tested, and the bytes to download for it."""

    revision: str
    size: int


# Every model that TabStudio names. Any other is taken at its newest revision.
PINNED = {
    "HuggingFaceTB/SmolLM3-3B": Pinned("fcdab600285a1a9288ed2b08a38e2499bb9cca79", 6_167_529_071),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": Pinned("31b70e2e869a7173562077fd711b654946d38674", 3_426_155_020),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Pinned("a10cc1512eabd3dde888204e902eca88bddb4951", 727_051_918),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Pinned("12fd25f77366fa6b3b4b768ec3050bf629380bac", 272_437_573),
    "distilbert/distilgpt2": Pinned("2290a62682d06624634c1f46a6ad5be0f47f38aa", 355_679_200),
    "sentence-transformers/all-MiniLM-L6-v2": Pinned("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 91_567_723),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Pinned(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 484_793_983
    ),
}


class DownloadFailed(InputError):
    """The message names the cause and the way out."""


def _revision(name: str) -> str | None:
    return PINNED[name].revision if name in PINNED else None


def _in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _on_this_computer(name: str) -> Path | None:
    """The folder of that name, or the model's folder in the hub's cache if all its files have arrived."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        config = try_to_load_from_cache(name, "config.json", revision=_revision(name))
    except HFValidationError as error:
        raise InputError("there is no such folder, and it is no name of the form maker/model") from error
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / "model.safetensors.index.json"
    weights = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    is_complete = all((folder / file).exists() for file in ("tokenizer.json", "tokenizer_config.json", *weights))
    return folder if is_complete else None


def download_notice(name: str) -> str | None:
    """What using the model would download, found without asking the hub. None if there is nothing to download."""
    try:
        if _on_this_computer(name):
            return None
    except (
        InputError,
        OSError,
        RuntimeError,
        ValueError,
    ):  # no name of a model or of a folder, which using it will say
        return None
    size = _in_words(PINNED[name].size) if name in PINNED else "often several GB"
    return f"{name} is not on this computer yet. It is downloaded once from the Hugging Face hub: {size}."


def _download(name: str, progress: Progress) -> Path:
    """The hub is first asked for the sizes alone, so that the whole is known before a byte comes."""
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    wanted: dict[str, Any] = {"revision": _revision(name), "allow_patterns": _MODEL_FILES, "ignore_patterns": "*/*"}
    total = 0

    class ProgressBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"file": io.StringIO()})  # or it leaves empty lines in the terminal

        def display(self, *args: object, **kwargs: object) -> None:
            if self.unit == "B" and total:
                progress(min(self.n / total, 1), f"Downloading {name}: {_in_words(self.n)} of {_in_words(total)}")

    progress(0, f"Asking the hub for {name}")
    files = snapshot_download(name, dry_run=True, tqdm_class=ProgressBar, **wanted)
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise DownloadFailed(f"{name} has no safetensors weights, and no others are opened. Choose another model.")
    total = sum(file.file_size or 0 for file in files if file.will_download)
    progress(0, f"Downloading {name}: {_in_words(total)}")
    return Path(snapshot_download(name, tqdm_class=ProgressBar, **wanted))


def _why_it_failed(error: BaseException) -> str:
    """The hub's client wraps the first error in its own."""
    while error.__cause__ and not hasattr(error, "response"):
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return "The hub refused it. Check the name. If the model is gated, accept its terms there and set HF_TOKEN."
    if status == 404:
        return "The hub does not have it. Check the name."
    if status:
        return f"The hub answered with error {status}. Try again later."
    is_of_the_disk = explain(error) == DISK_FULL or getattr(error, "filename", None)
    if is_of_the_disk:
        return str(explain(error))
    return (
        f"The hub could not be reached, or the connection broke ({brief_reason(error)}). Check the network, set "
        "HTTPS_PROXY if you are behind a proxy, and try again. Files that are complete are kept."
    )


def fetch(name: str, progress: Progress = silent) -> Path:
    """The model's folder. The hub is asked only when the model is not on this machine yet."""
    if folder := _on_this_computer(name):
        return folder
    try:
        return _download(name, progress)
    except InputError:
        raise
    except Exception as error:  # the hub and its HTTP client share no base class
        raise DownloadFailed(f"{name} could not be downloaded. {_why_it_failed(error)}") from error


def brief_reason(error: object) -> str:
    """Why a model could not be loaded, on one short line."""
    words = " ".join(str(error).split())
    return words if isinstance(error, DownloadFailed) else words[:160]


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
    except DownloadFailed as error:
        raise DownloadFailed(f"{error} A folder that holds the model will do as well (--language-model).") from error
    except Exception as error:  # the hub and transformers share no base class
        raise InputError(
            f'The language model "{name}" could not be loaded ({brief_reason(error)}). Give the name '
            "of a causal model on the Hugging Face hub, or a folder that holds one (--language-model)."
        ) from error
