"""The kinds of background work: what each needs to know, and the command that does the same."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from tabstudio.features.settings import Searching
from tabstudio.invention.outline import Outline
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.model.settings import Evaluation, Finetuning, Imputing, Pretraining
from tabstudio.sources.reading import Reading
from tabstudio.synthesis.settings import Drawing, Fitting


@dataclass(frozen=True)
class Job:
    title: ClassVar[str]
    stages: ClassVar[tuple[str, ...]]  # functions in `stages.py`; each runs in a process of its own
    is_quick: ClassVar[bool] = False  # skips the queue
    can_use_cluster: ClassVar[bool] = False

    def needed_stages(self) -> tuple[str, ...]:
        return self.stages

    def command(self) -> list[str]:
        """The words after `tabstudio`, with FILE and MODEL standing for paths."""
        return []


@dataclass(frozen=True)
class Load(Job):
    title, stages, is_quick = "Loading", ("load",), True
    path: str
    name: str
    reading: Reading
    job: Literal["load"] = "load"


@dataclass(frozen=True)
class Pretrain(Job):
    title, stages, can_use_cluster = "Pretraining", ("pretrain",), True
    settings: Pretraining
    job: Literal["pretrain"] = "pretrain"

    def command(self) -> list[str]:
        return ["pretrain", "FILE", *self.settings.flags(), "--out", "model"]


@dataclass(frozen=True)
class Evaluate(Job):
    """Pretrains again without the held-out rows: a model that has seen them cannot be scored on them."""

    title, stages, can_use_cluster = "Fine-tuning and scoring", ("evaluate", "compare"), True
    target: str
    pretraining: Pretraining
    finetuning: Finetuning
    evaluation: Evaluation
    job: Literal["evaluate"] = "evaluate"

    def command(self) -> list[str]:
        flags = [*self.pretraining.flags(), *self.finetuning.flags(), *self.evaluation.flags()]
        return ["evaluate", "FILE", f"--target={self.target}", *flags]


@dataclass(frozen=True)
class Predict(Job):
    """Scores the run's input file."""

    title, stages, is_quick = "Predicting", ("predict",), True
    model: str  # a run
    file_name: str
    reading: Reading
    job: Literal["predict"] = "predict"

    def command(self) -> list[str]:
        return ["predict", f"./{self.file_name}", "--model", "MODEL", *self.reading.flags(), "--out", "predictions.csv"]


@dataclass(frozen=True)
class Impute(Job):
    title, stages, is_quick = "Filling blanks", ("impute",), True
    model: str
    settings: Imputing
    job: Literal["impute"] = "impute"

    def command(self) -> list[str]:
        return ["impute", "FILE", "--model", "MODEL", *self.settings.flags(), "--out", "filled.csv"]


@dataclass(frozen=True)
class Surprises(Job):
    title, stages = "Finding surprising cells", ("surprises",)
    model: str
    job: Literal["surprises"] = "surprises"

    def command(self) -> list[str]:
        return ["surprises", "FILE", "--model", "MODEL"]


@dataclass(frozen=True)
class SearchFeatures(Job):
    title, stages, can_use_cluster = "Searching for features", ("search",), True
    target: str
    settings: Searching
    job: Literal["search"] = "search"

    def command(self) -> list[str]:
        outputs = ["--recipe", "recipe.json", "--out", "widened.csv"]
        return ["features", "FILE", f"--target={self.target}", *self.settings.flags(), *outputs]


@dataclass(frozen=True)
class TryFeature(Job):
    title, stages, is_quick = "Scoring your feature", ("try_feature",), True
    target: str
    settings: Searching
    operator: str
    inputs: tuple[str, ...]
    job: Literal["try feature"] = "try feature"


@dataclass(frozen=True)
class FindRules(Job):
    title, stages, is_quick = "Finding rules", ("find_rules",), True
    job: Literal["find rules"] = "find rules"

    def command(self) -> list[str]:
        return ["rules", "FILE", "--out", "rules.json"]


@dataclass(frozen=True)
class Synthesize(Job):
    """Completes the run's input file, if it has one."""

    title, stages, can_use_cluster = "Synthesizing", ("synthesize", "write_text"), True
    fitting: Fitting
    drawing: Drawing
    target: str | None = None
    model: str | None = None  # a pretraining run, for the neural engine
    fit: str | None = None  # an earlier run whose synthesizer still applies
    writes_text: bool = False
    job: Literal["synthesize"] = "synthesize"

    def needed_stages(self) -> tuple[str, ...]:
        return self.stages[: 1 + self.writes_text]

    def command(self) -> list[str]:
        words = [
            "synth",
            "FILE",
            *self.fitting.flags(),
            *self.drawing.flags(),
            *["--model", "MODEL"] * bool(self.model),
        ]
        words += [f"--target={self.target}"] * bool(self.target) + ["--write-text"] * self.writes_text
        return [*words, "--rules", "rules.json", "--report", "report.html", "--out", "synthetic.csv"]


@dataclass(frozen=True)
class PretrainTogether(Job):
    title, stages, can_use_cluster = "Pretraining a base", ("pretrain_together",), True
    tables: tuple[str, ...]
    settings: Pretraining
    job: Literal["pretrain together"] = "pretrain together"


@dataclass(frozen=True)
class Describe(Job):
    title, stages = "Drafting descriptions", ("describe",)
    settings: Asking
    job: Literal["describe"] = "describe"

    def command(self) -> list[str]:
        return ["describe", "FILE", *self.settings.flags()]


@dataclass(frozen=True)
class DraftSchema(Job):
    title, stages = "Drafting the schema", ("draft_schema",)
    about: str
    settings: Asking
    job: Literal["draft schema"] = "draft schema"


@dataclass(frozen=True)
class Invent(Job):
    title, stages = "Inventing rows", ("invent",)
    outline: Outline
    rows: int
    settings: Asking
    unaided: bool = False
    job: Literal["invent"] = "invent"

    @property
    def asking(self) -> Asking:
        return replace(self.settings, language_model=NO_MODEL) if self.unaided else self.settings

    def command(self) -> list[str]:
        words = ["invent", "--schema", "schema.json", "--rows", str(self.rows)]
        return [*words, *self.asking.flags(), "--out", "invented.csv"]


AnyJob = (
    Load
    | Describe
    | Pretrain
    | PretrainTogether
    | Evaluate
    | Predict
    | Impute
    | Surprises
    | SearchFeatures
    | TryFeature
    | FindRules
    | Synthesize
    | DraftSchema
    | Invent
)
