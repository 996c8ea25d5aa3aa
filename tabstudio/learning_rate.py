"""The learning rate's schedule: a linear warm-up, then a cosine decay to zero."""

import math

WARM_UP = 0.1  # the share of the training that the rate takes to reach its peak


def rate_factor(done: float) -> float:
    """The share of the peak rate to use when `done` of the training, from 0 to 1, is over."""
    if done < WARM_UP:
        return done / WARM_UP
    decayed = min(1, (done - WARM_UP) / (1 - WARM_UP))
    return (1 + math.cos(math.pi * decayed)) / 2
