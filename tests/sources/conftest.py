import pytest

from tabstudio import Reading
from tabstudio.sources.loading import load


@pytest.fixture
def load_file(tmp_path):
    """Saves text or bytes as a file, and loads it with these reading options."""

    def save_and_load(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, Reading(**options))

    return save_and_load


@pytest.fixture(scope="session")
def cells():
    """Gives a loaded table's rows as lists of text, with "" for a blank."""
    return lambda loaded: loaded.table().text_rows().fillna("").to_numpy().tolist()
