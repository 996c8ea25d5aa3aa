import pytest

from tabstudio.model.training import Trainer


@pytest.fixture
def steps_taken(monkeypatch):
    """The number of each training step, as it is taken."""
    numbers = []
    real_step = Trainer._step

    def step(trainer, done):
        numbers.append(trainer.state.step)
        real_step(trainer, done)

    monkeypatch.setattr(Trainer, "_step", step)
    return numbers
