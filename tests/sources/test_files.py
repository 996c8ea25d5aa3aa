import gzip

import pandas as pd
import pytest

from tabstudio import InputError, read, write
from tabstudio.sources import files


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_a_format_is_told_by_its_content_even_when_gzipped(load_file, cells, tmp_path, suffix, pack):
    path = tmp_path / f"t{suffix}"
    write(read(pd.DataFrame({"item": ["pen", "ink"], "price": [1.5, 20]})), path)
    assert cells(load_file(pack(path.read_bytes()), "misnamed.tsv")) == [["pen", "1.5"], ["ink", "20"]]


def test_what_is_no_file_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read(str(tmp_path))
    with pytest.raises(InputError, match=r"There is no file .*absent\.csv\.$"):
        read(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no rows"),
        (bytes(range(256)) * 8, "not a table"),
        (gzip.compress(b"", mtime=0), "empty"),
        (gzip.compress(b"a,b\n1,2\n3,4\n", mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 nonsense", "not a workbook"),
        (b"PAR1\x15 nonsense", "Parquet file is damaged"),
        (b"a,b\n1," + b"x" * 200_000, "limit of 100,000 characters"),
        (b"c," * 3000, "limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_message(load_file, content, message):
    with pytest.raises(InputError, match=message):
        load_file(content)


def test_a_file_that_would_unpack_past_the_limit_is_refused_early(load_file, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**25)
    with pytest.raises(InputError, match="would unpack"):
        load_file(gzip.compress(b"a,b\n" * 2**20) * 40)
