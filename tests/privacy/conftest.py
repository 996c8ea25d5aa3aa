import pytest

import tabstudio as ts


@pytest.fixture
def synthetic():
    """The rows, as text, of a synthetic copy of a DataFrame."""

    def copy(frame, rows=None, columns=None, **fitting):
        fit = ts.fit_synthesizer(ts.read(frame, columns=columns), ts.Fitting(**{"engine": "copula"} | fitting))
        return ts.synthesize(fit, ts.Drawing(rows=rows)).table().text_rows(as_read=True)

    return copy
