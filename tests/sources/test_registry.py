"""A new source is one class, and one line that lists it."""

import gzip
import json

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.sources import files, registry
from tabstudio.sources.base import Source
from tabstudio.sources.cells import store_relation
from tabstudio.sources.export import output_suffixes
from tabstudio.storage.replacing import replacing


class JsonLines(Source):
    titles = ("JSON lines",)
    suffixes = (".jsonl",)
    max_rows = 2_000

    def recognises(self, origin):
        return files.starts_with(origin, b'{"')

    def load(self, database, origin, reading):
        rows = pd.DataFrame(map(json.loads, origin.read_text().splitlines()))
        return store_relation(database, database.from_df(rows), list(rows.columns))

    def write(self, batches, path, options):
        with replacing(path) as draft, draft.open("w") as file:
            for table in batches:
                file.write(table.text_rows(options.as_read).to_json(orient="records", lines=True))
        return 0


class Addresses(Source):
    """Stands for a database server, whose origin is no file."""

    def recognises(self, origin):
        return isinstance(origin, str) and origin.startswith("toy://")

    def load(self, database, origin, reading):
        return store_relation(database, database.values([origin]), ["address"])


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.setattr(registry, "SOURCES", [*registry.SOURCES, JsonLines(), Addresses()])


def test_a_listed_source_writes_and_reads(listed, shop, tmp_path):
    path = tmp_path / "shop.jsonl"
    ts.write(shop, path)
    assert json.loads(path.read_text().splitlines()[0])["order"] == "A-00001"
    pd.testing.assert_frame_equal(ts.read(path).rows, shop.rows)

    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    pd.testing.assert_frame_equal(ts.read(packed).rows, shop.rows)


def test_a_listed_source_is_offered_and_kept_to_its_limit(listed, shop, tmp_path):
    assert registry.readable_formats() == (
        "CSV, TSV (gzipped too), Parquet, XLSX, XLS, a database (SQLite, DuckDB or a URL, with --table or --query) "
        "or JSON lines"
    )
    assert output_suffixes(2_000)[-1] == ".jsonl"
    assert ".jsonl" not in output_suffixes(2_001)
    with pytest.raises(ts.InputError, match="at most 2,000 rows"):
        ts.write([shop, shop], tmp_path / "twice.jsonl")


def test_an_origin_that_is_not_on_disk_reaches_its_source_as_typed(listed):
    assert ts.read("toy://shop/orders").rows["address"].tolist() == ["toy://shop/orders"]
