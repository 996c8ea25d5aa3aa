"""Time a peer on one CSV, in the peers' own environment: peers.py {argn,openfe} FILE TARGET"""

import json
import sys
import time

import pandas as pd


def argn(rows: pd.DataFrame, target: str) -> dict[str, float]:
    """The seconds that mostlyai-engine takes to fit, and to sample."""
    from mostlyai.engine import TabularARGN

    model, start = TabularARGN(random_state=0), time.perf_counter()
    model.fit(rows)
    fitted = time.perf_counter()
    model.sample(n_samples=len(rows))
    return {"fit": fitted - start, "sample": time.perf_counter() - fitted}


def openfe(rows: pd.DataFrame, target: str) -> dict[str, float]:
    """The seconds that openfe takes to search."""
    import openfe as package
    from sklearn.metrics import root_mean_squared_error

    # Version 0.0.12 calls scikit-learn with an argument that is gone, and cannot take a blank label.
    vars(sys.modules["openfe.openfe"])["mean_squared_error"] = lambda y, p, squared: root_mean_squared_error(y, p)
    labels = rows.select_dtypes(exclude="number").columns
    rows[labels] = rows[labels].fillna("blank")
    task, start = "classification" if target in labels else "regression", time.perf_counter()
    package.OpenFE().fit(rows.drop(columns=target), rows[[target]], task=task, n_jobs=2, verbose=False)
    return {"search": time.perf_counter() - start}


if __name__ == "__main__":
    peer, path, column = sys.argv[1:]
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    print("\n" + json.dumps({"argn": argn, "openfe": openfe}[peer](table, column)))
