"""Settings for pretraining and fine-tuning, and the sizes that they leave to the table."""

from dataclasses import dataclass, replace
from typing import Literal

from tabstudio.errors import InputError
from tabstudio.settings import Device, Settings, device_setting, frozen, seed_setting, setting
from tabstudio.wording import listed

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODERS = {
    DEFAULT_ENCODER: "English, 90 MB",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "about 50 languages, 470 MB",
    "none": "descriptions are not used",
}
WIDE_FROM_ROWS, LARGE_FROM_ROWS = 2_000, 100_000
STEPS_WITH_SOAP = 0.7  # with half, most tables do as well as with AdamW, but not those of tightly related numbers
FEW_LABELS = 2_000  # with fewer rows that have the target, a teacher learns from them, and the network from it
Task = Literal["auto", "classification", "regression"]
Split = Literal["random", "time", "group"]


@frozen
class Pretraining(Settings):
    """The network, its masks, its losses, and how long it trains.

    >>> ts.Pretraining(epochs=5, fuse="gate").mask_weights["cell"]
    0.6
    """

    size: Literal["auto", "laptop", "large"] = setting(
        "auto", "Size", "Large has 6 layers of width 256. Auto picks it on a GPU from 100,000 rows."
    )
    epochs: int | None = setting(
        None, "Epochs", "Passes over the rows. The default suits the table; 0 uses a start as it is.", 0, 100_000
    )
    minutes: float | None = setting(None, "Time budget in minutes", "Shorten training to fit this time.", 0.01)
    max_rows: int = setting(300_000, "Rows at most", "A longer table is sampled down to this.", 10)
    encoder: str = setting(
        DEFAULT_ENCODER, "Sentence encoder", "A Hugging Face name, a folder, or none for learned embeddings alone."
    )
    start: str | None = setting(None, "Start from", "The folder of a base, or of a model of a like table.")
    device: Device = device_setting()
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
            raise InputError(
                "Epochs (--epochs) must be at least 1, unless there is a base or a model to start from (--start)."
            )

    @property
    def mask_weights(self) -> dict[str, float]:
        """The weight of each mask strategy, by its name."""
        return {name: getattr(self, f"{name}_masks") for name in ("cell", "row", "column", "block", "value")}


@frozen
class Finetuning(Settings):
    """How a pretrained model is trained further on one target.

    >>> ts.Finetuning(task="classification", tuning_epochs=5).task
    'classification'
    """

    task: Task = setting("auto", "Task", "Auto classifies labels and yes/no columns, and regresses numbers.")
    tuning_epochs: int | None = setting(None, "Fine-tuning epochs", "The default suits the table.", 1, 100_000)
    device: Device = device_setting()
    seed: int = seed_setting()


@frozen
class Evaluation(Settings):
    """Which rows are held out to score a model on."""

    split: Split = setting("random", "Hold out", "Rows at random, the latest rows, or whole groups.")
    by: str | None = setting(None, "Split by", "The column of times or groups.")
    cross_fit: bool = setting(
        True, "Cross-fit a small table", "Under 2,000 rows, train five more times, so that each row is held out once."
    )

    @property
    def in_words(self) -> str:
        """As a sentence."""
        which = {
            "random": "Rows at random",
            "time": f"The latest rows by {self.by}",
            "group": f"Whole groups by {self.by}",
        }
        return f"{which[self.split]} were held out."


@frozen
class Imputing(Settings):
    """How blanks are filled.

    >>> ts.Imputing(draw=True)
    Imputing(draw=True, mark=False, seed=0, follow_rules=True, fill=())
    """

    draw: bool = setting(False, "Draw jointly", "Draw plausible values that fit each other, not the likeliest ones.")
    mark: bool = setting(False, "Mark filled cells", "Add a column that names the cells filled in each row.")
    seed: int = seed_setting()
    follow_rules: bool = setting(
        True, "Follow the table's rules", "Filled cells obey the rules of the recorded ones, which may demand a blank."
    )
    fill: tuple[str, ...] = setting((), "Columns to fill", "Fill only this column. The default is all.")


@dataclass(frozen=True)
class Shape:
    """The size of a network."""

    layers: int
    width: int
    heads: int
    bins: int  # of a number column, at most


@dataclass(frozen=True)
class StartOutcome:
    """How a table's columns were matched with those of its start, and whether that start was worth having."""

    matches: dict[str, str]  # the start's name for each column that it knows
    columns: int  # of the table
    error: float | None = None  # on the validation rows; None if nothing was trained
    error_without: float | None = None

    @property
    def has_won(self) -> bool:
        """Whether the model is the one that was trained from the start."""
        return self.error is None or self.error_without is None or self.error <= self.error_without

    @property
    def sentence(self) -> str:
        """Which start won, and which columns were matched."""
        renamed = listed(f'"{name}" as "{earlier}"' for name, earlier in self.matches.items() if name != earlier)
        known = f"It knows {len(self.matches) or 'none'} of the {self.columns} columns"
        known += f", among them {renamed}." if renamed else "."
        if self.error is None or self.error_without is None:
            return f"The start is used as it is. {known}"
        if self.has_won:
            errors = f"{self.error:.3f}, against {self.error_without:.3f} when starting from nothing"
            return f"The start won: its error on the validation rows is {errors}. {known}"
        errors = f"{self.error_without:.3f}, against {self.error:.3f} from the start"
        return f"Starting from nothing won, and was kept: its error on the validation rows is {errors}. {known}"


@dataclass(frozen=True)
class Schedule:
    """The length of a training run and the settings of its optimiser."""

    steps: int
    batch: int  # rows
    learning_rate: float  # at its peak
    weight_decay: float = 0.05
    embedding_rate_factor: float = 1.0  # the learning rate of the value embeddings, as a multiple of the rest's
    class_decay: float | None = None  # in place of `weight_decay`, for the vectors of each column's own classes
    is_preconditioned: bool = False  # by SOAP


def plan(settings: Pretraining, rows: int, columns: int, on_gpu: bool) -> tuple[Shape, Schedule]:
    """A network and a schedule from the table's size alone, never from the clock, so that a seed gives one model."""
    is_large = settings.size == "large" or (settings.size == "auto" and on_gpu and rows >= LARGE_FROM_ROWS)
    if is_large:
        shape = Shape(layers=6, width=256, heads=8, bins=256)
        batch = min(4096, rows)
        schedule = Schedule(min(300 * rows // batch, 30_000), batch, learning_rate=1e-3)
    else:
        shape, schedule = _laptop_shape(rows), _laptop_schedule(rows, columns)
    if settings.epochs is not None:
        schedule = replace(schedule, steps=settings.epochs * rows // schedule.batch)
    return shape, schedule


def epoch_cost(rows: int, columns: int) -> int:
    """The work of one pass over a table, in cells. A row costs about four cells more than it has."""
    return rows * (columns + 4)


def _laptop_shape(rows: int) -> Shape:
    if rows < 400:
        return Shape(layers=2, width=32, heads=2, bins=16)
    if rows < WIDE_FROM_ROWS:
        return Shape(layers=2, width=32, heads=2, bins=48)
    return Shape(layers=2, width=64, heads=2, bins=128)


def _laptop_schedule(rows: int, columns: int) -> Schedule:
    """A narrow network's steps are so short that SOAP would cost what it saves."""
    batch = min(rows, _laptop_batch(rows, columns))
    steps = int(_laptop_epochs(rows, columns) * rows / batch)
    if rows < WIDE_FROM_ROWS:
        return Schedule(max(200, steps), batch, learning_rate=4e-3)
    return Schedule(max(200, int(STEPS_WITH_SOAP * steps)), batch, learning_rate=6e-3, is_preconditioned=True)


def _laptop_batch(rows: int, columns: int) -> int:
    if rows < 1_000 or columns > 100:
        return 64
    if rows < 4_000 or columns > 40:
        return 128
    return 256


def _laptop_epochs(rows: int, columns: int) -> float:
    """Up to 60, within a budget of cells that grows more slowly than the table does."""
    cost = epoch_cost(rows, columns)
    budget = 4.2e6 * (cost / 160_000) ** 0.6
    highest_budget = 12e6 * max(1, columns / 30) ** 0.5
    return min(60 * cost, budget, highest_budget) / cost
