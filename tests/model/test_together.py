import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.model.base import load_base

CALLS = {"dog": "barks", "cat": "meows", "cow": "moos", "duck": "quacks"}


def farm(names, size, seed):
    rng = np.random.default_rng(seed)
    animal = pd.Series(rng.choice(list(CALLS), size))
    return pd.DataFrame(dict(zip(names, (animal, animal.map(CALLS), rng.normal(size=size).round(2)))))


def test_a_base_answers_for_an_unseen_schema_with_no_training(cli):
    farm(["animal", "sound", "weight"], 300, 0).to_csv("a.csv", index=False)
    farm(["beast", "call", "age"], 300, 1).iloc[:, ::-1].to_csv("b.csv", index=False)
    new = farm(["creature", "noise", "price"], 60, 2)[["noise", "price", "creature"]]
    new.to_csv("new.csv", index=False)
    assert cli("together", "a.csv", "--with", "b.csv", '{"age": "Age"}', "--epochs", 60, "--out", "base")[0] == 0
    assert cli("pretrain", "new.csv", "--start", "base", "--epochs", 0, "--out", "m")[0] == 0
    model, table = ts.load_model("m"), ts.read(new)
    assert (ts.predict(model, table, "noise").rows["prediction"] == new["noise"]).mean() > 0.9
    weights, own = load_base("base").weights, dict(model.network.named_parameters())
    assert all(own.pop(name).cpu().equal(weight) for name, weight in weights.items())
    assert own and not any(parameter.any() for parameter in own.values()), "a column has weights of its own"

    trained = ts.pretrain(table, ts.Pretraining(start="base", epochs=3))
    tuned = ts.finetune(trained, table, "noise", ts.Finetuning(tuning_epochs=2))
    assert (ts.predict(tuned, table).rows["prediction"] == new["noise"]).mean() > 0.9


def test_what_a_base_needs(shop):
    with pytest.raises(ts.InputError, match="at least two tables"):
        ts.pretrain_together({"shop": shop})
    with pytest.raises(ts.InputError, match=r'In "short".*at least 10 rows'):
        ts.pretrain_together({"shop": shop, "short": shop.take(slice(5))})
    with pytest.raises(ts.InputError, match="no base model"):
        ts.pretrain(shop, ts.Pretraining(start="nowhere"))
