"""Settings are frozen pydantic dataclasses. Their fields give a page its widgets and the command line its flags."""

import os
import types
import typing
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import MISSING, dataclass
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

import pydantic
from pydantic.fields import FieldInfo

from tabstudio.errors import InputError

T = TypeVar("T")
Device = Literal["auto", "cuda", "mps", "cpu"]
_CONFIG = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class DeviceChoice(NamedTuple):
    """What "auto" stands for while a task is at work, and who is told if a card is passed over."""

    device: Device = "auto"
    tell: Callable[[str], None] = lambda remark: None
    has_told: bool = False


_NO_CHOICE = DeviceChoice()
device_choice = ContextVar("device_choice", default=_NO_CHOICE)


@dataclass_transform(frozen_default=True)
def frozen(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass whose fields are checked."""
    return typing.cast(type[T], pydantic.dataclasses.dataclass(frozen=True, config=_CONFIG)(cls))


@dataclass_transform(frozen_default=True, kw_only_default=True)
def frozen_by_keyword(cls: type[T]) -> type[T]:
    """As `frozen`, for a class whose fields are given by keyword alone."""
    return typing.cast(type[T], pydantic.dataclasses.dataclass(frozen=True, kw_only=True, config=_CONFIG)(cls))


def setting(default: T, label: str, about: str, low: float | None = None, high: float | None = None) -> T:
    """A field with the label of its widget, its help, and its bounds."""
    return pydantic.Field(default, title=label, description=about, ge=low, le=high)


def seed_setting() -> int:
    """The field that every random job has."""
    return setting(0, "Seed", "The same seed gives the same result.", 0, 2**31 - 1)


def device_setting(about: str = "Auto takes CUDA, then MPS, then the CPU.") -> Device:
    """The field that every job with a network has."""
    return setting("auto", "Device", about)


@dataclass(frozen=True)
class Choices:
    """Marks a text field that must name a member of a family, as the family is listed at the time."""

    names: Callable[[], Iterable[str]]


@dataclass(frozen=True)
class Option:
    """One pydantic field, in the terms of a widget or a flag."""

    name: str
    field: FieldInfo

    @property
    def label(self) -> str:
        """What a widget is called."""
        return self.field.title or self.name.replace("_", " ").capitalize()

    @property
    def about(self) -> str:
        """The help of a widget or a flag."""
        return self.field.description or ""

    @property
    def default(self) -> Any:
        """MISSING if the field must be given."""
        return MISSING if self.field.is_required() else self.field.get_default(call_default_factory=True)

    @property
    def flag(self) -> str:
        """A switch that is on by default has the flag that turns it off."""
        prefix = "--no-" if self.default is True else "--"
        return prefix + self.name.replace("_", "-")

    @property
    def is_repeated(self) -> bool:
        """Whether it holds several values, each given by a flag of its own."""
        return typing.get_origin(self.field.annotation) is tuple

    @property
    def type(self) -> Any:
        """Of one value, leaving None aside."""
        annotation = self.field.annotation
        if typing.get_origin(annotation) in (tuple, typing.Union, types.UnionType):
            return typing.get_args(annotation)[0]
        return annotation

    @property
    def choices(self) -> tuple[str, ...]:
        """Empty if any value of the type will do."""
        if typing.get_origin(self.type) is Literal:
            return typing.get_args(self.type)
        family = self.marker(Choices)
        return tuple(family.names()) if family else ()

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The lowest and the highest value allowed."""
        low = next((limit.ge for limit in self.field.metadata if hasattr(limit, "ge")), None)
        high = next((limit.le for limit in self.field.metadata if hasattr(limit, "le")), None)
        return low, high

    def marker(self, kind: "typing.Type[T]") -> T | None:  # noqa: UP006  (`type` is the property above)
        """The object of this class that the field is annotated with."""
        return next((marker for marker in self.field.metadata if isinstance(marker, kind)), None)


def options(cls: Any) -> list[Option]:
    """The fields of a class that was made with `frozen`."""
    return [Option(name, field) for name, field in cls.__pydantic_fields__.items()]


@frozen
class Settings:
    """The base of all settings. A value that is not allowed raises an InputError that names its flag."""

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _checked(cls, value: Any, validate: Callable[[Any], Any], info: pydantic.ValidationInfo) -> Any:
        option = next(option for option in options(cls) if option.name == info.field_name)
        subject = f"{option.label} ({option.flag})"
        if option.choices and value not in (*option.choices, option.default):
            raise InputError(f"{subject} must be one of {', '.join(option.choices)}, not {value!r}.")
        if option.type is str and isinstance(value, os.PathLike):
            value = os.fspath(value)
        try:
            return validate(value)
        except pydantic.ValidationError as error:
            raise InputError(f"{subject} must be {_requirement(option, error)}, not {value!r}.") from error


def _requirement(option: Option, error: pydantic.ValidationError) -> str:
    problem = error.errors()[0]
    low, high = option.bounds
    if problem["type"] == "greater_than_equal":
        return f"at least {low:,}"
    if problem["type"] == "less_than_equal":
        return f"at most {high:,}"
    return problem["msg"].removeprefix("Input should be ")
