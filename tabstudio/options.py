"""Settings are frozen dataclasses. Their fields give the page its widgets and the command line its flags."""

import dataclasses
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from tabstudio.errors import InputError

T = TypeVar("T")


def setting(default: T, label: str, about: str, low: float | None = None, high: float | None = None) -> T:
    return dataclasses.field(default=default, metadata={"label": label, "about": about, "low": low, "high": high})


def seed_setting() -> int:
    return setting(0, "Seed", "The same seed gives the same result.", 0, 2**31 - 1)


@dataclass(frozen=True)
class Option:
    """One field of a settings class."""

    name: str
    default: Any
    label: str
    about: str
    low: float | None
    high: float | None
    type: type
    choices: tuple[str, ...]
    repeated: bool

    @property
    def flag(self) -> str:
        """A switch that is on by default has the flag that turns it off."""
        return ("--no-" if self.default is True else "--") + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        if value is None and self.default is None:
            return
        if self.choices and value not in self.choices:
            raise InputError(f"{self.label} ({self.flag}) must be one of {', '.join(self.choices)}, not {value!r}.")
        if self.low is not None and not value >= self.low:
            raise InputError(f"{self.label} ({self.flag}) must be at least {self.low:,}, not {value}.")
        if self.high is not None and not value <= self.high:
            raise InputError(f"{self.label} ({self.flag}) must be at most {self.high:,}, not {value}.")


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for option in self.options():
            option.check(getattr(self, option.name))

    @classmethod
    def options(cls) -> list[Option]:
        return [_option(field) for field in dataclasses.fields(cls)]

    def flags(self) -> list[str]:
        """The command-line words that give these settings."""
        words = []
        for option in self.options():
            value = getattr(self, option.name)
            if value == option.default:
                continue
            if option.type is bool:
                words.append(option.flag)
                continue
            for text in map(str, value if option.repeated else [value]):
                words += [f"{option.flag}={text}"] if text.startswith("-") else [option.flag, text]
        return words


def _option(field: dataclasses.Field[Any]) -> Option:
    kind: Any = field.type
    repeated = typing.get_origin(kind) is tuple
    if repeated or typing.get_origin(kind) in (typing.Union, types.UnionType):
        kind = typing.get_args(kind)[0]
    choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
    return Option(
        field.name, field.default, type=str if choices else kind, choices=choices, repeated=repeated, **field.metadata
    )
