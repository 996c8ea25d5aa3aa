import numpy as np
import pandas as pd
import pytest

from tabstudio import Finetuning, Imputing, InputError, finetune, impute, predict, read, surprises
from tabstudio.sources.samples import orders


@pytest.fixture(scope="module")
def unseen(shop):
    return read(orders(600, seed=1), like=shop.columns)


def blanked(table, *names):
    for name in names:
        table = table.put(name, None, where=np.arange(len(table)) % 2 == 0)
    return table


def test_one_model_predicts_labels_and_numbers(shop_model, unseen):
    country = predict(shop_model, unseen, "country").rows
    assert (country["prediction"] == unseen.rows["country"]).mean() > 0.98
    np.testing.assert_allclose(country.filter(like="p_").sum(axis=1), 1, atol=1e-5)
    price = predict(shop_model, unseen, "price").rows
    truth = unseen.rows["price"]
    assert (price["prediction"] - truth).abs().mean() < 0.35 * (truth - truth.mean()).abs().mean()
    assert 0.85 < truth.between(price["low"], price["high"]).mean() < 0.99


def test_reordered_absent_and_extra_columns_and_unseen_labels(shop, shop_model):
    rows = orders(50, seed=2)

    def predicted(frame):
        return predict(shop_model, read(frame, like=shop.columns), "price").rows

    pd.testing.assert_frame_equal(predicted(rows.iloc[:, ::-1].drop(columns="price").assign(extra=1)), predicted(rows))
    pd.testing.assert_frame_equal(
        predicted(rows.assign(category="never seen")), predicted(rows.drop(columns="category")), rtol=1e-4
    )
    with pytest.raises(InputError, match="none of the model's columns"):
        predicted(pd.DataFrame({"other": [1]}))


def test_finetuning_improves_the_target_and_leaves_the_original(shop, shop_model, unseen):
    def error(model):
        return ((predict(model, unseen, "total").rows["prediction"] - unseen.rows["total"]) ** 2).mean()

    before = error(shop_model)
    tuned = finetune(shop_model, shop, "total", Finetuning(tuning_epochs=15))
    assert error(tuned) < before
    assert error(shop_model) == before


def test_the_task_can_be_overridden(shop, shop_model, unseen):
    tuned = finetune(shop_model, shop, "quantity", Finetuning(task="classification", tuning_epochs=1))
    chance_columns = {f"p_{quantity}" for quantity in shop.rows["quantity"]}
    assert set(predict(tuned, unseen).names) == {"prediction", *chance_columns}


def test_imputing_fills_marks_and_leaves_the_rest(shop_model, unseen):
    holes = blanked(unseen, "country", "price")
    imputed = impute(shop_model, holes, Imputing(mark=True))
    pd.testing.assert_frame_equal(imputed.filled, holes.rows.isna().assign(shipped=False))  # those are cancelled
    pd.testing.assert_frame_equal(imputed.table.rows[holes.names].mask(imputed.filled), holes.rows)
    assert (imputed.table.rows["country"] == unseen.rows["country"]).mean() > 0.98
    assert "country; price" in imputed.table.rows["filled"][0]


def test_cells_drawn_jointly_fit_each_other(shop_model, unseen):
    rows = impute(shop_model, blanked(unseen, "city", "country"), Imputing(draw=True)).table.rows[::2]
    countries = dict(zip(unseen.rows["city"], unseen.rows["country"]))
    assert rows["city"].nunique() == 5
    assert (rows["city"].map(countries) == rows["country"]).mean() > 0.93


def test_a_planted_error_is_the_most_surprising(shop_model, unseen):
    row = int(unseen.rows["city"].eq("Paris").idxmax())
    spoiled = unseen.put("country", "Austria", where=np.arange(len(unseen)) == row)
    found = surprises(shop_model, spoiled, 15).rows
    assert (row + 1, "country", "Austria", "France") in set(found.iloc[:, :4].itertuples(index=False, name=None))
