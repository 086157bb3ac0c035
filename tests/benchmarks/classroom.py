"""200 participants answer at once on loopback, and the server is killed half-way and restarted.

Each posts as the page does, with no pause between answers, and tries again until it has a receipt.
One request in ten is sent twice, and one answer in twenty is taken back and changed. The files are
checked against the receipts while the server is dead, and again at the end. The seconds of a
request include its wait behind the other 199, on a machine that also runs the participants.
"""

import csv
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from simadapt import load_study
from simadapt.course.experiment import store_table

sys.path.insert(0, str(Path(__file__).parents[1]))
from surveys import Server, fetch, message, row, settings_in

PEOPLE, QUESTIONS, IDS = 200, 63, [f"item{k}" for k in range(20)]
TRIPLETS = list(combinations(IDS, 3))


def take_part(number, address, key, acknowledged, seconds):
    rng, rows, revision = np.random.default_rng(number), [], 0

    def send():
        nonlocal revision
        revision += 1
        body = message(key, number, f"p{number}", rows, revision=revision)
        for _ in range(1 + (rng.random() < 0.1)):
            while True:
                try:
                    start = time.perf_counter()
                    assert fetch(address + "answers", body)[0] == 200
                    seconds.append(time.perf_counter() - start)
                    break
                except (OSError, HTTPException):
                    time.sleep(0.5)
        acknowledged[f"p{number}"] = {(r["trial"], *r["shown"], *r["answer"]) for r in rows}

    for trial, k in enumerate(rng.choice(len(TRIPLETS), QUESTIONS, replace=False), start=1):
        rows.append(row(trial, TRIPLETS[k], TRIPLETS[k][:1]))
        send()
        if rng.random() < 0.05:
            rows.pop()
            acknowledged[f"p{number}"] = {a for a in acknowledged[f"p{number}"] if a[0] != trial}
            send()
            rows.append(row(trial, TRIPLETS[k], TRIPLETS[k][1:2]))
            send()


def audit(folder, acknowledged):
    stored = []
    for path in folder.glob("answers/*.csv"):
        with path.open(encoding="utf-8") as file:
            stored += [(r[4], int(r[5]), *r[:4]) for r in list(csv.reader(file))[1:]]
    promised = {
        (code, *answer) for code, answers in list(acknowledged.items()) for answer in answers
    }
    return {
        "acknowledged": len(promised),
        "stored": len(stored),
        "lost": len(promised - set(stored)),
        "doubled": len(stored) - len({answer[:2] for answer in stored}),
    }


if __name__ == "__main__":
    with TemporaryDirectory() as place:
        (folder := Path(place)).joinpath("items.csv").write_text("\n".join(["id", *IDS]), "utf-8")
        acknowledged, seconds, options = {}, [], ["--questions", str(QUESTIONS), "--catch", "0"]
        with Server(folder, *options) as server, ThreadPoolExecutor(PEOPLE) as pool:
            key = settings_in(fetch(server.address + "study.js")[1])["key"]
            shared = (server.address, key, acknowledged, seconds)
            people = [pool.submit(take_part, number, *shared) for number in range(PEOPLE)]
            # Empty the pipe, or the server would wait for someone to read its counts.
            while sum(map(len, list(acknowledged.values()))) < PEOPLE * QUESTIONS / 2:
                server.read_until("started")
            server.kill()
            time.sleep(1)  # receipts that were on their way arrive
            rows = [{"moment": "after the kill"} | audit(folder, acknowledged)]
            server.start()
            server.read_until(f"{PEOPLE} finished")
            for person in people:
                person.result()
        rows.append({"moment": "at the end"} | audit(folder, acknowledged))
        assert len(load_study(folder).judgments) == PEOPLE * QUESTIONS
    table = pd.DataFrame(rows).assign(median_seconds=[np.nan, np.median(seconds)])
    store_table("benchmark_classroom", table.round(2))
    print(table.to_string(index=False))
