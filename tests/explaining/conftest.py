import numpy as np
import pytest

import tabstudio as ts
from tests.shapes import subscribers


@pytest.fixture(scope="session")
def customers():
    return ts.read(subscribers(np.random.default_rng(0), 900))


@pytest.fixture(scope="session")
def churn_model(customers):
    model = ts.pretrain(customers, ts.Pretraining(encoder="none", epochs=14, device="cpu"))
    return ts.finetune(model, customers, "churned", ts.Finetuning(tuning_epochs=4, device="cpu"))


@pytest.fixture
def files(cli, churn_model):
    """The model as m, and new customers, whose fate is not known, as new.csv."""
    churn_model.save("m")
    rows = subscribers(np.random.default_rng(1), 200).drop(columns="churned").astype(str)
    rows.to_csv("new.csv", index=False)
    return rows
