"""A causal network's two files in a synthesizer's folder. It is no model to open on its own."""

from pathlib import Path

from tabstudio.device import choose
from tabstudio.model.causal.network import CausalNetwork
from tabstudio.model.model import Model, ModelInfo, load_network
from tabstudio.storage import documents, formats
from tabstudio.storage.tensors import save_tensors

WEIGHTS = "causal.safetensors"


def save_causal(model: Model, folder: Path) -> None:
    """Into a folder that is being written."""
    documents.save_in(folder, formats.CAUSAL_NETWORK, model.info)
    save_tensors(model.network.state_dict(), folder / WEIGHTS)


def load_causal(folder: Path) -> Model:
    """What `save_causal` wrote, on the device that the task at work asks for."""
    info = documents.load_in(folder, formats.CAUSAL_NETWORK, ModelInfo)
    return Model(info, load_network(folder / WEIGHTS, info, CausalNetwork).to(choose("auto")).eval())
