"""Damage to a stored thing is refused, and never changes a result without a word."""

import json
from pathlib import Path

import pytest
import torch

import tabstudio as ts
from tabstudio.errors import InputError
from tabstudio.sources.samples import orders
from tabstudio.storage import folders
from tabstudio.storage.tensors import load_tensors, save_tensors
from tabstudio.tasks.results import KeptRows

TESTS = Path(__file__).parent
KEPT = TESTS / "format_1"
LOADERS = {
    "format_1/fits/trees": ts.load_synthesizer,
    "format_1/fits/neural": ts.load_synthesizer,
    "format_1/fits/neural/network": ts.load_model,
    "format_2/fits/neural": ts.load_synthesizer,
}


def damage(path):
    """Change a digit of a text, so that it still parses, or else a bit near the end."""
    data = bytearray(path.read_bytes())
    digits = (at for at in reversed(range(len(data) - 30)) if data[at] in b"234567")
    data[next(digits, -9) if path.suffix in (".json", ".txt") else -9] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("name", LOADERS)
def test_a_change_to_any_file_of_a_saved_folder_is_refused(name, tmp_path):
    load, folder = LOADERS[name], tmp_path / "saved"
    load(TESTS / name).save(folder)
    files = [path for path in folder.rglob("*") if path.is_file()]
    for path in files:
        whole = path.read_bytes()
        damage(path)
        with pytest.raises(InputError, match="is damaged"):
            load(folder)
        path.write_bytes(whole)
    assert len(files) >= 3 and load(folder)


def test_other_line_endings_and_layout_are_no_damage(tmp_path):
    ts.load_synthesizer(KEPT / "fits/copula").save(tmp_path / "fit")
    for path in tmp_path.glob("fit/*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2), newline="\r\n")
    assert ts.load_synthesizer(tmp_path / "fit").columns


def test_a_checkpoint_answers_for_its_tensors_and_its_notes(tmp_path):
    path = tmp_path / "checkpoint.safetensors"
    save_tensors({"step": torch.tensor(3), "none": torch.ones(0), "w": torch.ones(9).bfloat16()}, path, {"at": "17"})
    whole = path.read_bytes()
    assert load_tensors(path)[1] == {"at": "17"}
    for damaged in (whole[:-1] + b"!", whole.replace(b'"17"', b'"18"')):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="has changed"):
            load_tensors(path)


def test_the_rows_of_a_result_answer_for_themselves(tmp_path):
    kept = KeptRows(tmp_path, "rows")
    kept.write(ts.read(orders(2_000)[["total"]]))
    data = bytearray((tmp_path / "rows.parquet").read_bytes())
    data[len(data) * 4 // 5] ^= 1
    (tmp_path / "rows.parquet").write_bytes(data)
    with pytest.raises(InputError, match="is damaged"):
        kept.table()


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_save_that_was_killed_while_it_moved_in_can_be_done_again(tmp_path, monkeypatch, moves):
    fit = ts.load_synthesizer(KEPT / "fits/copula")
    fit.save(tmp_path / "fit")
    left = iter(range(3 + moves))  # three old files go first

    def until_killed(action, *arguments):
        next(left)
        action(*arguments)

    with monkeypatch.context() as patch, pytest.raises((StopIteration, RuntimeError)):
        patch.setattr(folders, "patiently", until_killed)
        fit.save(tmp_path / "fit")
    with pytest.raises(InputError, match="There is no synthesizer"):
        ts.load_synthesizer(tmp_path / "fit")
    fit.save(tmp_path / "fit")
    assert ts.load_synthesizer(tmp_path / "fit").columns == fit.columns
