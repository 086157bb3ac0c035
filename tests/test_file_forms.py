"""However a short study is encoded and separated, it gives the weights of its data frames."""

import codecs
import csv
import io

import numpy as np
import pandas as pd
import pytest

from simadapt import Study, load_study

WORDS = ["crème", "blue", "Rosé, dry", "a;b", "Größe", "o'clock", "œuf", "’t", "°C", 'a 5" pot']
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
TITLES = ["", "", "My study\n", "Plants, May; final\n\n"]


def short_study(rng):
    count = rng.integers(3, 8)
    ids = [f"{rng.choice(['é', '0', 'no ', 'Ø'])}{k}" for k in range(count)]
    items = pd.DataFrame({"id": ids})
    for name in rng.choice(
        ["size", "size, cm", "größe", "€", '"big"'], rng.integers(1, 4), replace=False
    ):
        items[name] = rng.permutation(count) + rng.choice([0.25, 0.5])
    if rng.random() < 0.7:
        items["kind"] = rng.choice(rng.choice(WORDS, 2), count)
    rows = [rng.choice(ids, 3, replace=False) for _ in range(rng.integers(1, 6))]
    return items, pd.DataFrame(rows, columns=["anchor", "closer", "farther"])


def saved(frame, separator, encoding, rng):
    body = frame.to_csv(
        sep=separator,
        index=False,
        decimal=rng.choice([".", ","]),
        lineterminator="\n",
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    text = io.StringIO(newline=rng.choice(["\n", "\r\n", "\r"]))
    text.write(rng.choice(TITLES) + body)
    return codecs.encode(text.getvalue(), encoding)


@pytest.mark.filterwarnings("ignore::simadapt.studies.StudyWarning")
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_and_separator_gives_the_same_study(tmp_path, encoding, separator):
    rng = np.random.default_rng([ENCODINGS.index(encoding), ord(separator)])
    for _ in range(8):
        items, judgments = short_study(rng)
        (tmp_path / "items.csv").write_bytes(saved(items, separator, encoding, rng))
        (tmp_path / "judgments.csv").write_bytes(saved(judgments, separator, encoding, rng))
        study, expected = load_study(tmp_path), Study(items, judgments)
        assert study.items.index.tolist() == items.id.tolist()
        assert study.facet_names == expected.facet_names
        np.testing.assert_allclose(study.trials().X, expected.trials().X)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1251", "ђак"), ("shift_jis", "赤、青"), ("koi8-u", "ґанок"), ("cp874", "สีฟ้า")],
)
def test_other_encodings_load_and_read_rightly_once_declared(tmp_path, encoding, word):
    items = f"id,kind\na,{word}\nb,{word}\nc,x\n"
    (tmp_path / "items.csv").write_bytes(items.encode(encoding))
    (tmp_path / "judgments.csv").write_text("anchor,closer,farther\na,b,c\n", "utf-8")
    undeclared = load_study(tmp_path)
    assert undeclared.items.kind.nunique() == 2 and "not Unicode" in undeclared.notes[0]
    (tmp_path / "facets.toml").write_text(f'encoding = "{encoding}"', "utf-8")
    assert load_study(tmp_path).items.kind["a"] == word
    (tmp_path / "items.csv").write_bytes(items.encode())
    assert load_study(tmp_path).items.kind["a"] == word
