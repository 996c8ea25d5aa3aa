"""A task replaces only what TabStudio wrote, and never what it reads."""

from pathlib import Path

import pytest

PRETRAIN = "pretrain shop.csv --encoder none --epochs 1"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_fit_saved_over_another_leaves_the_users_files_and_none_of_the_old_fit(succeeds, shop_file):
    succeeds("synth shop.csv --save fit")
    own = [Path("fit/notes.txt"), Path("fit/plots/trees-0.txt")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    first = succeeds("synth shop.csv --engine copula --save fit").out
    assert [path.read_text() for path in own] == ["mine", "mine"]
    assert not list(Path("fit").glob("trees-*")) and succeeds("synth shop.csv --model fit").out == first


def test_a_model_saved_again_leaves_the_users_files_there_and_beside_it(succeeds, shop_file):
    succeeds(f"{PRETRAIN} --out m")
    Path("m.checkpoint").mkdir()
    own = [Path("m/notes.txt"), Path("m.checkpoint/notes.txt"), Path("m.checkpoint/old.safetensors")]
    for path in own:
        path.write_text("mine")
    weights = Path("m/weights.safetensors").read_bytes()
    succeeds(f"{PRETRAIN} --seed 1 --out m")
    assert Path("m/weights.safetensors").read_bytes() != weights
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert sorted(Path("m.checkpoint").iterdir()) == sorted(own[1:])


def test_a_folder_of_the_users_is_not_taken_for_a_model(refused, shop_file):
    Path("work").mkdir()
    Path("work/weights.safetensors").write_text("mine")
    before = files()
    assert "holds something else" in refused(f"{PRETRAIN} --out work")
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "synth shop.csv --complete part.csv --out part.csv",
        "synth shop.csv --complete part.csv --out ./sub/../part.csv",
        "synth shop.csv --complete part.csv --out link.csv",
        "synth shop.csv --report new.csv --out new.csv",
        "synth shop.csv --report shop.csv",
        "synth shop.csv --rules rules.json --report rules.json",
        "synth shop.csv --columns about.json --report about.json",
        "synth shop.csv --model fit --report fit/synthesizer.json",
        "synth shop.csv --save new --report new",
        "features shop.csv --target total --recipe r --sql r",
        "features shop.csv --target total --sql shop.csv",
        "rules shop.csv --out shop.csv",
        "describe shop.csv --columns about.json --out about.json",
        "invent --schema about.json --save-schema new.csv --out new.csv",
    ],
)
def test_two_paths_of_one_task_that_clash_are_refused_and_nothing_is_touched(succeeds, refused, shop_file, line):
    Path("part.csv").write_text("city\nLyon\n")
    Path("link.csv").symlink_to("part.csv")
    Path("about.json").write_text("{}")
    Path("sub").mkdir()
    succeeds("rules shop.csv --out rules.json")
    succeeds("synth shop.csv --engine copula --save fit")
    before = files()
    assert "would overwrite" in refused(line)
    assert files() == before
