"""The invented example that runs through notebooks 03 to 07: five pebbles, three facets."""

import pandas as pd

from simadapt.studies.study import Study


def pebbles() -> Study:
    """Four judgments. Some weights satisfy the first three, and none satisfy all four."""
    items = pd.DataFrame(
        [[2, 3, 9], [5, 8, 1], [9, 6, 1], [6, 7, 3], [5, 1, 2]],
        index=pd.Index(list("ABCDE"), name="id"),
        columns=["size", "shade", "gloss"],
    )
    triples = [list(triple) for triple in ("DEC", "EAC", "BDE", "EAD")]
    judgments = pd.DataFrame(triples, columns=["anchor", "closer", "farther"])
    return Study(items, judgments, name="invented pebbles")


def pebble_rows() -> pd.DataFrame:
    """The four judgments as rows of X, numbered from 1."""
    study = pebbles()
    X = study.differences(study.judgments)
    return pd.DataFrame(X, index=range(1, len(X) + 1), columns=study.facet_names)
