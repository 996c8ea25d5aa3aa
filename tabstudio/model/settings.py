"""Settings for pretraining and fine-tuning, and the sizes that they leave to the table."""

from dataclasses import dataclass
from typing import Literal

from tabstudio.errors import InputError
from tabstudio.settings import Device, Settings, frozen, seed_setting, setting

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODERS = {
    DEFAULT_ENCODER: "English, 90 MB",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "about 50 languages, 470 MB",
    "none": "descriptions are not used",
}
LARGE_FROM_ROWS = 100_000
Task = Literal["auto", "classification", "regression"]
Split = Literal["random", "time", "group"]


@frozen
class Pretraining(Settings):
    size: Literal["auto", "laptop", "large"] = setting(
        "auto", "Size", "Large has 6 layers of width 256. Auto picks it on a GPU from 100,000 rows."
    )
    epochs: int | None = setting(
        None, "Epochs", "Passes over the rows. The default suits the table; 0 uses a base as it is.", 0, 100_000
    )
    minutes: float | None = setting(None, "Time budget in minutes", "Shorten training to fit this time.", 0.01)
    max_rows: int = setting(300_000, "Rows at most", "A longer table is sampled down to this.", 10)
    encoder: str = setting(
        DEFAULT_ENCODER, "Sentence encoder", "A Hugging Face name, a folder, or none for learned embeddings alone."
    )
    start: str | None = setting(None, "Start from", "The folder of a base that was pretrained on several tables.")
    device: Device = setting("auto", "Device", "Auto takes CUDA, then MPS, then the CPU.")
    seed: int = seed_setting()

    mask_rate: float | None = setting(
        None, "Mask rate", "Share of cells hidden. The default suits the width.", 0.01, 0.9
    )
    cell_masks: float = setting(0.6, "Cell masks", "Weight of masks over single cells.", 0)
    row_masks: float = setting(0.02, "Row masks", "Weight of masks over whole rows.", 0)
    column_masks: float = setting(0.1, "Column masks", "Weight of masks over whole columns.", 0)
    block_masks: float = setting(0.08, "Block masks", "Weight of masks over rectangles.", 0)
    value_masks: float = setting(0.2, "Value-aware masks", "Weight of masks that favour hard cells.", 0)
    sampling_share: float = setting(
        0.4, "Rows at any mask rate", "Share of each batch masked at up to 100%, which sampling needs.", 0, 1
    )

    fuse: Literal["add", "concat", "gate"] = setting("add", "Fuse", "How a value joins its column's token.")
    attention_bias: bool = setting(False, "Attention bias", "Favour columns of like meaning and kind.")
    head: Literal["bins", "mse"] = setting("bins", "Number head", "A whole distribution over bins, or one value.")
    readout: Literal["attended", "plain"] = setting("attended", "Readout", "Whether the query attends to the row.")
    residual: bool = setting(True, "Per-column residual", "Let each column's token move away from its description.")
    unit: Literal["token", "gaussian", "cauchy"] = setting(
        "token", "Unit", "A token, or a belief with a location and a scale."
    )

    number_weight: float = setting(1.0, "Loss weight of numbers", "Starting weight.", 0)
    label_weight: float = setting(0.8, "Loss weight of labels", "Starting weight.", 0)
    time_weight: float = setting(0.6, "Loss weight of times", "Starting weight.", 0)
    learn_weights: bool = setting(False, "Learn the loss weights", "Weigh each kind by its learned uncertainty.")
    rank_times: bool = setting(False, "Ranking loss for times", "Also learn which of two rows is later.")
    mean_weight: float = setting(1.0, "Loss on the mean", "Keeps the expected number close, for filling blanks.", 0)
    relation_weight: float = setting(1.0, "Relation objective", "Pulls dependent columns' tokens together.", 0)
    correlation_weight: float = setting(0.05, "Correlation loss", "Keeps predicted and real correlations alike.", 0)

    def __post_init__(self) -> None:
        if not sum(self.mask_weights.values()):
            raise InputError("At least one mask strategy needs a weight above 0.")
        if self.epochs == 0 and not self.start:
            raise InputError("Epochs (--epochs) must be at least 1, unless there is a base to start from (--start).")

    @property
    def mask_weights(self) -> dict[str, float]:
        return {name: getattr(self, f"{name}_masks") for name in ("cell", "row", "column", "block", "value")}


@frozen
class Finetuning(Settings):
    task: Task = setting("auto", "Task", "Auto classifies labels and yes/no columns, and regresses numbers.")
    tuning_epochs: int | None = setting(None, "Fine-tuning epochs", "The default suits the table.", 1, 100_000)
    device: Device = setting("auto", "Device", "Auto takes CUDA, then MPS, then the CPU.")
    seed: int = seed_setting()


@frozen
class Evaluation(Settings):
    split: Split = setting("random", "Hold out", "Rows at random, the latest rows, or whole groups.")
    by: str | None = setting(None, "Split by", "The column of times or groups.")


@frozen
class Imputing(Settings):
    draw: bool = setting(False, "Draw jointly", "Draw plausible values that fit each other, not the likeliest ones.")
    mark: bool = setting(False, "Mark filled cells", "Add a column that names the cells filled in each row.")
    seed: int = seed_setting()


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    bins: int


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    decay: float = 0.05
    class_pace: float = 1.0  # the rate of the value embeddings, as a multiple of `rate`


def plan(settings: Pretraining, rows: int, columns: int, on_gpu: bool) -> tuple[Shape, Schedule]:
    """From the table's size alone, never from the clock, so that a seed gives one model."""
    if settings.size == "large" or (settings.size == "auto" and on_gpu and rows >= LARGE_FROM_ROWS):
        batch = min(4096, rows)
        steps = min(300 * rows // batch, 30_000) if settings.epochs is None else settings.epochs * rows // batch
        return Shape(6, 256, 8, 256), Schedule(max(steps, settings.epochs != 0), batch, 1e-3)
    batch = min(rows, 64 if rows < 1_000 or columns > 100 else 128 if rows < 4_000 or columns > 40 else 256)
    epoch = rows * (columns + 4)  # a row costs about four cells more than it has
    cells = min(60 * epoch, 4.2e6 * (epoch / 160_000) ** 0.6, 12e6 * max(1, columns / 30) ** 0.5)
    steps = max(200, int(cells / epoch * rows / batch)) if settings.epochs is None else settings.epochs * rows // batch
    shape = Shape(2, 64, 2, 128) if rows >= 2_000 else Shape(2, 32, 2, 16 if rows < 400 else 48)
    return shape, Schedule(max(steps, settings.epochs != 0), batch, 4e-3)
