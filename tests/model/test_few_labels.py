import json

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.model import scoring
from tabstudio.model.gaussian_process import GaussianProcess
from tabstudio.model.labelling import rows_to_label

LABELS = 40
QUICK = ts.Finetuning(tuning_epochs=6)


def customers(size, seed):
    """Two kinds of customer, which each of six readings shows faintly. The kind decides `stays` and `spend`."""
    rng = np.random.default_rng(seed)
    is_loyal = rng.random(size) < 0.4
    rows = pd.DataFrame({f"reading {n}": (1.2 * is_loyal + rng.normal(size=size)).round(2) for n in range(6)})
    rows["stays"] = np.where(is_loyal ^ (rng.random(size) < 0.05), "yes", "no")
    rows["spend"] = (50 + 30 * is_loyal + rng.normal(0, 5, size)).round(2)
    rows["coin"] = rng.choice(["heads", "tails", "edge"], size)
    return rows


@pytest.fixture(scope="module")
def known():
    return ts.read(customers(1_600, 0))


@pytest.fixture(scope="module")
def readings(known):
    return known.select(known.columns[:6])


@pytest.fixture(scope="module")
def model(readings):
    return ts.pretrain(readings.take(slice(800)), ts.Pretraining(encoder="none", epochs=8))


def few_labelled(known, readings, target, draw):
    rows = readings.with_column(known.column(target), known.rows[target]).take(slice(800))
    return rows.put(target, None, where=np.arange(800) // LABELS != draw)


def scores(model, known, readings, target, draw=0):
    tuned = ts.finetune(model, few_labelled(known, readings, target, draw), target, QUICK)
    unseen = known.take(slice(800, None))
    return scoring.score(unseen.rows[target], ts.predict(tuned, unseen).rows)


def test_a_label_that_pretraining_never_saw_is_learned_from_forty_rows(model, known, readings):
    figures = scores(model, known, readings, "stays")
    assert figures["log loss"] < 0.45, "a constant guess has 0.67"
    assert "stays" not in model.names


def test_a_number_gets_honest_intervals(model, known, readings):
    """On average: the coverage that forty labels give varies by five points from one draw of them to the next."""
    figures = pd.DataFrame(scores(model, known, readings, "spend", draw) for draw in range(3))
    assert figures["RMSE"].max() < 0.7 * known.rows["spend"].std()
    assert 0.8 < figures["inside the 90% interval"].mean() < 0.97


def test_few_labels_of_pure_noise_give_no_confidence(model, known, readings):
    assert scores(model, known, readings, "coin")["log loss"] < 1.08 * np.log(3)


def test_left_out_expectations_are_those_of_a_process_without_the_row():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 2))
    outcomes = features[:, :1] + rng.normal(0, 0.3, (30, 1))
    process = GaussianProcess.fit([[features]], [[features]], np.arange(30), outcomes)
    gram = process.kernel(np.arange(30), np.arange(30)).numpy() + np.diag(process.posterior.noise)
    scaled = (outcomes - outcomes.mean()) / outcomes.std()
    without_first = gram[0, 1:] @ np.linalg.solve(gram[1:, 1:], scaled[1:])
    assert process.left_out()[0] == pytest.approx(without_first * outcomes.std() + outcomes.mean())


def test_the_rows_to_label_are_of_the_kind_that_has_no_label_yet():
    rng = np.random.default_rng(0)
    shop = np.where(np.arange(300) < 150, "north", "south")
    rows = pd.DataFrame({"shop": shop, "size": rng.normal(size=300).round(2)})
    rows["sales"] = (rows["size"] + rng.normal(0, 0.3, 300)).round(2).where(np.arange(300) < 60)
    table = ts.read(rows)
    chosen = rows_to_label(ts.pretrain(table, ts.Pretraining(encoder="none", epochs=2)), table, "sales", 6)
    assert len(set(chosen)) == 6
    assert chosen.min() >= 60
    assert (chosen >= 150).sum() >= 4


def test_evaluating_pretrains_once_on_every_row_and_never_on_the_target(succeeds, refused, monkeypatch):
    from tabstudio.model import pretraining

    rows = customers(300, 1).drop(columns=["spend", "coin"])
    rows.assign(stays=rows["stays"].where(rows.index < 60)).to_csv("part.csv", index=False)
    real, pretrained_on = pretraining.pretrain, []

    def pretrain(table, *rest, **how):
        pretrained_on.append((len(table), "stays" in table))
        return real(table, *rest, **how)

    monkeypatch.setattr(pretraining, "pretrain", pretrain)
    printed = succeeds("evaluate part.csv --target stays --encoder none --epochs 2 --tuning-epochs 1 --json")
    assert pretrained_on == [(300, False)]
    assert "also learned from the 240 rows without stays" in printed.said
    assert [json.loads(printed.out)[key] for key in ("rows", "folds", "unlabelled")] == [60, 5, 240]

    succeeds("pretrain part.csv --encoder none --epochs 1 --out m")
    succeeds(
        "predict part.csv --model m --target stays --to-label 5 --keep-columns --out l.csv --where", "reading 0 > 0"
    )
    listed = pd.read_csv("l.csv")
    assert listed["rank"].tolist() == [1, 2, 3, 4, 5]
    assert listed["stays"].isna().all()
    assert listed["reading 0"].tolist() == rows["reading 0"][listed["row"] - 1].tolist()
    assert (listed["reading 0"] > 0).all()
    assert "none left to label" in refused("predict part.csv --model m --to-label 5 --target", "reading 0")
    assert "order of its own" in refused("predict part.csv --model m --target stays --to-label 5 --rank")
