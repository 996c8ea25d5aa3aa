"""Time a peer on one CSV, in the peers' own environment: peers.py {argn,openfe,dpmm} FILE TARGET"""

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


def dpmm(rows: pd.DataFrame, target: str) -> dict[str, float]:
    """The seconds that dpmm's MST takes to fit and sample at epsilon 1. It is told the true bounds and labels."""
    from dpmm.pipelines import MSTPipeline

    domain: dict[str, dict[str, object]] = {}
    for name, cells in rows.items():
        if pd.api.types.is_numeric_dtype(cells):
            rows[name] = cells.fillna(cells.min())
            domain[str(name)] = {"lower": cells.min(), "upper": cells.max()}
        else:
            rows[name] = cells.fillna("blank").astype("category")
            domain[str(name)] = {"categories": rows[name].cat.categories.tolist()}
    pipeline, start = MSTPipeline(epsilon=0.9, proc_epsilon=0.1, delta=1e-5, n_jobs=1), time.perf_counter()
    pipeline.fit(rows, domain, random_state=0)
    pipeline.generate(len(rows), random_state=0)
    return {"whole": time.perf_counter() - start}


if __name__ == "__main__":
    peer, path, column = sys.argv[1:]
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    print("\n" + json.dumps({"argn": argn, "openfe": openfe, "dpmm": dpmm}[peer](table, column)))
