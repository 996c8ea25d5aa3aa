"""The three sets of rows that a report compares."""

from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Sides(NamedTuple, Generic[T]):
    """Something for the real rows that the engine learned from, for those that it never saw, and for its own."""

    train: T
    held_out: T
    synthetic: T
