import numpy as np
import pandas as pd

import tabstudio as ts
from tabstudio.model.guidance import GuidedObjective, earned_share, guided_objective
from tabstudio.progress import silent

BRIEF = ts.Pretraining(encoder="none", epochs=1)


def noisy_steps(rows, seed=0):
    """A table, and each row's true chance of a yes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    chances = np.where((frame["a"] > 0.3) != (frame["b"] > 1), 0.85, 0.1)
    return frame.assign(bought=np.where(rng.random(rows) < chances, "yes", "no")), chances


def objective_of(frame, target):
    table = ts.read(frame)
    model = ts.pretrain(table, BRIEF)
    data = model.encode(table)
    return guided_objective(model, model.position(target), data[300:], data[:300], 0, silent)


def test_trees_count_as_far_as_they_predict_unseen_rows():
    objective = objective_of(noisy_steps(1_500)[0], "bought")
    objective.evaluate(objective.model.network, 0)
    assert objective.tree_share == 0.8

    objective.of_valid = 1 - objective.of_valid  # as sure as before, and wrong
    objective.evaluate(objective.model.network, 0)
    assert objective.tree_share == 0


def test_a_network_that_leads_by_luck_keeps_its_guide():
    rng = np.random.default_rng(0)
    of_trees = rng.uniform(0.3, 0.9, 1_000)
    luck = rng.normal(0, 0.03, 1_000)
    assert earned_share(of_trees * np.exp(luck - luck.mean() + 0.0005), of_trees) == 0.8
    assert earned_share(of_trees * np.exp(luck + 0.02), of_trees) == 0


def test_the_trees_take_a_lone_label_many_labels_and_a_column_that_is_nearly_blank():
    frame, _ = noisy_steps(1_500)
    frame.loc[700, "bought"] = "returned"
    frame["shop"] = [f"shop {number % 400}" for number in range(len(frame))]
    frame["c"] = frame["c"].where(frame.index < 5)
    objective = objective_of(frame, "bought")
    assert objective.tree_chances.shape == (1_200, 3)
    np.testing.assert_allclose(objective.tree_chances.sum(1), 1, rtol=1e-6)


def test_a_number_and_a_label_with_one_common_value_are_learned_without_trees():
    frame, _ = noisy_steps(1_000)
    frame["fraud"] = np.where(frame.index == 700, "yes", "no")
    assert not isinstance(objective_of(frame, "a"), GuidedObjective)
    assert not isinstance(objective_of(frame, "fraud"), GuidedObjective)


def test_noisy_labels_give_chances_near_the_true_ones():
    table = ts.read(noisy_steps(2_500)[0])
    tuned = ts.finetune(ts.pretrain(table, BRIEF), table, "bought", ts.Finetuning(tuning_epochs=8))
    unseen, chances = noisy_steps(1_000, seed=1)
    predicted = ts.predict(tuned, ts.read(unseen)).rows["p_yes"]
    assert np.abs(predicted - chances).mean() < 0.07
