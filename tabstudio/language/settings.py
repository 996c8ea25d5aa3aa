"""Settings for asking an instruction-tuned model."""

from tabstudio.settings import Device, Settings, device_setting, frozen, seed_setting, setting

NO_MODEL = "none"  # as the language model: free text is filler
FIRST_USE = "It runs on this computer. The default is a 6.2 GB download on first use, and needs 8 GB of memory."


@frozen
class Asking(Settings):
    """Which language model drafts descriptions and schemas, and writes invented text.

    >>> ts.Asking(language_model="HuggingFaceTB/SmolLM2-135M-Instruct").device
    'auto'
    """

    language_model: str = setting(
        "HuggingFaceTB/SmolLM3-3B",
        "Language model",
        "An instruction-tuned model that runs on this computer: a Hugging Face name, or a folder.",
    )
    device: Device = device_setting()
    seed: int = seed_setting()
