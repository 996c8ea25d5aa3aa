import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio.rules.masks import find_masks, mask_regex
from tests import shapes


def with_amounts(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(amount=np.random.default_rng(0).integers(1, 500, len(frame)))


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_ids_that_repeat_are_new_and_repeat_as_the_real_ones_do(synthetic, engine):
    real = shapes.ids_that_repeat(np.random.default_rng(0), 900)
    fake = synthetic(real, engine=engine)
    for name, shape in (("policy number", r"[1-9]\d{8}"), ("agent", r"ag-[\da-f]{8}")):
        assert fake[name].str.fullmatch(shape).all() and not fake[name].isin(real[name].astype(str)).any()
        assert fake[name].nunique() == pytest.approx(real[name].nunique(), rel=0.25)
    assert set(fake["cover"]) == set(real["cover"])


def test_a_login_gives_no_name_away(synthetic):
    written = " ".join(synthetic(shapes.names_inside_ids(np.random.default_rng(0), 336))["user"])
    assert [stem for stem in shapes.FAMILY_NAMES if stem.lower()[:5] in written] == []


@pytest.mark.parametrize(
    ("values", "masks"),
    [
        (["INV-2024-0007", "INV-2024-0113", "INV-2024-0250", "INV-2024-0316", "INV-2024-0402"], ["INV-2024-####"]),
        ([f"ober.{n}" for n in range(5)] + ["lindqvist.5"], ["~~~~.#", "~~~~~~~~~.#"]),
        (["anna@corp", "bo@corp", "cyd@corp", "dev@corp", "eli@corp"], [r"~~~\@corp", r"~~~~\@corp", r"~~\@corp"]),
        ([f"客户{n}" for n in range(11, 16)], ["客户##"]),
        (["Ann1", "Ann2"], ["@~~#"]),
    ],
)
def test_a_mask_keeps_only_what_all_values_share(values, masks):
    assert list(find_masks(pd.Series(values)).index) == masks


@settings(max_examples=60)
@given(st.lists(st.text("abAB01-#+~ .", min_size=1, max_size=6), min_size=1, max_size=12))
def test_every_value_fits_one_of_its_masks(values):
    values = pd.Series(values, dtype="str")
    assert values.str.fullmatch("|".join(map(mask_regex, find_masks(values).index))).all()


def test_a_space_that_is_all_taken_grows(synthetic):
    real = with_amounts(customer_id=np.tile(np.arange(10, 100), 5))
    fake = synthetic(real, rows=2_000)["customer_id"].astype(int)
    assert fake.min() >= 100 and 300 < fake.nunique() < 500


def test_a_new_payee_is_no_real_payer(synthetic):
    rng = np.random.default_rng(0)
    real = with_amounts(from_account=rng.integers(100, 400, 800), to_account=rng.integers(400, 700, 800))
    accounts = set(real["from_account"]) | set(real["to_account"])
    fake = synthetic(real, rows=500)[["from_account", "to_account"]].astype(int)
    assert not fake.isin(accounts).any(axis=None)


def test_two_keys_of_one_subject_stay_together_and_an_ip_address_is_one(synthetic):
    who = np.random.default_rng(0).integers(0, 60, 500)
    real = with_amounts(user_id=5_000 + who, ip=[f"81.{n}.7.{3 * n}" for n in who])
    fake = synthetic(real)
    assert fake.groupby("user_id")["ip"].nunique().eq(1).all() and fake["ip"].nunique() == fake["user_id"].nunique()
    assert fake["ip"].str.split(".", expand=True).astype(int).le(255).all(axis=None)


def test_rules_that_were_found_under_other_roles_bring_no_real_id_back():
    real = shapes.ids_that_repeat(np.random.default_rng(0), 300)
    plain = {"agent": {"role": "plain"}, "policy number": {"role": "plain"}}
    rules = ts.find_rules(ts.read(real, columns=plain))
    assert any(real["agent"].mode()[0] in str(rule) for rule in rules.rules)
    generation = ts.synthesize(ts.fit_synthesizer(ts.read(real), ts.Fitting(engine="copula"), rules=rules))
    assert not generation.table().rows["agent"].isin(real["agent"]).any()
    assert "Left aside" in generation.validation.notes[0]


def test_the_role_can_be_set_with_a_flag_and_an_unsure_one_is_said(succeeds):
    with_amounts(xref=[f"{n % 30:04d}ab{n % 30}" for n in range(200)]).to_csv("t.csv", index=False)
    guessed = succeeds("synth t.csv --engine copula")
    assert '"xref", to be safe' in guessed.said and "0007ab7" not in guessed.out
    assert "0007ab7" in succeeds("""synth t.csv --engine copula --columns '{"xref": {"role": "plain"}}'""").out
    assert "xref: key, to be safe." in succeeds("inspect t.csv").out
