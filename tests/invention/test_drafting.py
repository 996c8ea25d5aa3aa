"""From what a model writes to a schema."""

from dataclasses import replace

import psutil
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio.invention import naming, sketching, writing
from tabstudio.invention.sketch import Sketch, outline_of
from tabstudio.language.assistant import Assistant
from tabstudio.progress import silent

SMALLEST = ts.Asking(language_model="HuggingFaceTB/SmolLM2-135M-Instruct")
UNAIDED = ts.Asking(language_model="none")


def drafted(names, **samples):
    names = names.split()
    assert naming.to_sample(names) == list(samples)
    return outline_of("", Sketch(names, {name: cells.split(",") for name, cells in samples.items()}))


def test_names_settle_identifiers_dates_and_roles():
    outline = drafted("stay_id guest_id guest_name guest_email clerk_name birth_date notes")
    assert [field.role or field.kind for field in outline.fields] == [
        *("identifier", "identifier", "full name", "email", "full name", "date", "text")
    ]
    rows = ts.invent(outline, 300, UNAIDED).table().rows
    assert rows["stay_id"].is_unique and rows["clerk_name"].nunique() < rows["guest_id"].nunique() < 150


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("nights", "2,1,4,2,7,3", "nights (whole number): 1 to 12; typically 2"),
        ("price_usd", "12.5,30,18,25,40,22", "price_usd (number): 6.00 to 65.00; typically 23.50"),
        ("rating", "4,5,3,4,5,2", "rating (whole number): 1 to 5; typically 4"),
        ("cover", "80%,95%,60%,n/a,75%,90%", "cover (whole number): 40 to 100; typically 80"),
        ("paid", "yes,yes,no,Yes,yes,yes", "paid (yes/no): shares 75, 25"),
        ("opens", "9:00 AM,1:30 PM,11:00 AM,10:00 AM,x,12:15 PM", "opens (time of day): 09:00 to 14:00"),
        ("state", "on_hold,Open,open,on_hold,open,open", "state (label): on hold, Open; shares 33, 67"),
        ("seat_code", "A-101,B-202,C-330,A-104,B-105,D-106", "seat_code (identifier): @-###; 4 rows for each"),
        ("gardener", "John Doe,Jane Roe,Mary Poe,John Doe,Mark Li,Amy Wu", "gardener (full name)"),
        ("sender", "ABC Ltd,XYZ Inc,DEF Co,GHI Co,JKL Co,MNO Co", "sender (company): 8 rows for each"),
        ("item_name", "Item A,Item B,Item C,Item D,Item E,Item F", None),
        ("size", "5,5,5,5,5,5", None),
    ],
)
def test_sample_cells_give_a_kind_and_values(name, cells, expected):
    assert drafted(f"id {name}", **{name: cells}).lines()[1:] == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("cells", "stated", "expected"),
    [
        ("750,800,700,720,760,810", "300 to 850", "300 to 850; typically 755"),
        ("30,80,50,75,45,100", "50 to 50000", "30 to 300; typically 62"),
        ("1,1,2,1,1,2", "200000 to 1000000", "200000 to 1000000; typically 450000"),
        ("-2,4,9,1,12,6", "-15 to 30", "-15 to 30; typically 5"),
        ("2,1,4,2,7,3", "9 to 1", "1 to 12; typically 2"),
        ("08:45,09:10,09:30,10:00,10:20,11:00", "00:00 to 23:59", "00:00 to 23:59"),
    ],
)
def test_a_stated_range_and_the_samples_correct_each_other(cells, stated, expected):
    assert Sketch(["x"], {"x": cells.split(",")}, {"x": stated}).field("x").in_words().endswith(f": {expected}")


def test_labels_are_tied_only_where_their_names_belong_together():
    outline = drafted("drug ward dose", drug="a,b,c,d,a,a", ward="P,Q,R,S,T,U", dose="1mg,5mg,5mg,9mg,2mg,1mg")
    assert outline.tendencies == ("dose depends on drug: a = 1mg, 2mg; b = 5mg; c = 5mg; d = 9mg",)


def test_what_the_sample_rows_show_holds_in_the_invented_ones():
    outline = drafted(
        "end_date start_date duration_days brand model units price total",
        duration_days="3,5,2,9,4,6",
        brand="Acme,Bolt,Core,Dyna,Acme,Bolt",
        model="Ant,Bee,Cat,Dog,Ape,Bee",
        units="2,1,5,3,4,1",
        price="10,25,8,40,30,12",
        total="20,25,40,120,99,12",
    )
    rows = ts.invent(outline, 300).table().rows
    assert ((rows["end_date"] - rows["start_date"]).dt.days == rows["duration_days"]).all()
    assert (rows["brand"].str[0] == rows["model"].str[0]).all() and rows["duration_days"].min() > 0
    assert rows["total"].tolist() == pytest.approx((rows["units"] * rows["price"]).tolist())


NAMES = "id date end_date month start_time end_time duration hours age year score is_ok kind name code cost_usd n"
CELLS = ["0", "1", "-3", "2.75", "0.001", "99999999999", "150%", "23:30", "99:00", "2024-01", "A-1-B", "yes", "", "_"]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(NAMES.split()), min_size=1, max_size=7, unique=True), st.data())
def test_whatever_a_model_writes_gives_rows(names, data):
    samples = {}
    for name in naming.to_sample(names):
        choices = data.draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=3))
        samples[name] = data.draw(st.lists(st.sampled_from(choices), min_size=6, max_size=6))
    ends = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).map(" to ".join)
    ranges = {name: data.draw(ends) for name in samples}
    assert len(ts.invent(outline_of("", Sketch(names, samples, ranges)), 20, UNAIDED).table()) == 20


def test_the_examples_that_are_shown_are_like_the_request():
    (shown,) = sketching.nearest_examples(["rooms let by a guest house"], silent)
    assert "stays at a seaside hotel" in shown[-2:] and "trees in a city park" not in shown


def test_a_short_prompt_is_answered_beside_a_long_one_as_it_is_alone():
    assistant = Assistant(SMALLEST, silent)
    assistant.network.float()

    def words(completion):
        completion.temperature = 0
        return assistant.free_text(completion, r" \w+", r" ?\w+", ["\n"], 4)

    short, long = ["Name a fruit.", "A fruit is the"], ["Say which city is the capital of France, please.", "It is"]
    assert assistant.continuations([short, long], [words] * 2)[0] == assistant.continuations([short], [words])[0]


@pytest.mark.parametrize(("free", "dtype"), [(10**9, torch.float32), (4 * 10**8, torch.bfloat16)])
def test_without_fast_bf16_the_model_is_widened_only_if_there_is_room(monkeypatch, free, dtype):
    monkeypatch.setattr("tabstudio.language.assistant.has_fast_bf16", lambda device: False)
    memory = psutil.virtual_memory()._replace(available=free)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert Assistant(replace(SMALLEST, device="cpu"), silent).network.dtype == dtype


def test_the_model_writes_free_text_and_nothing_else(monkeypatch):
    monkeypatch.setattr(writing, "TEXTS", 3)
    fields = ts.Field("review", "text", "What the guest thought"), ts.Field("guest name", "text")
    rows = ts.invent(ts.Outline("hotel stays", fields), 50, SMALLEST).table().rows
    assert 1 < rows["review"].nunique() <= 3 and rows["guest name"].nunique() > 40
