"""Run one notebook for every combination of some parameters, and gather one table."""

import sys
from argparse import ArgumentParser, Namespace
from itertools import product
from urllib.parse import quote

from simadapt.commands.options import (
    _require_extras,
    add_run_options,
    prepare_output,
    without_repeats,
)
from simadapt.files import write_atomically

FORWARD = '<!DOCTYPE html><meta http-equiv="refresh" content="0; url={}.html">'


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notebook", metavar="NOTEBOOK", help="a number, name or path")
    parser.add_argument(
        "-g", "--grid", nargs="+", action="append", required=True, metavar=("NAME", "VALUE"),
        help="a parameter and the values to try; repeat for more",
    )  # fmt: skip
    add_run_options(parser, out="runs/sweep")


def run(args: Namespace) -> None:
    from simadapt.course.catalogue import find_notebooks, plan_runs
    from simadapt.course.ownership import SIGNATURE, book_files, refuse_to_replace, run_files

    if bare := [name for name, *values in args.grid if not values]:
        raise ValueError(f"-g {bare[0]} needs at least one value.")
    notebooks = find_notebooks([args.notebook])
    _require_extras(notebooks)
    points = product(*([(name, value) for value in values] for name, *values in args.grid))
    given = [without_repeats([*args.parameter, *point]) for point in points]
    plans = [plan_runs(notebooks, parameters, args.profile)[0] for parameters in given]
    name, folders = notebooks[0].stem, [args.out / f"{k + 1:03d}" for k in range(len(plans))]
    refuse_to_replace([args.out / "results.csv", *book_files(args.out)])
    for folder in folders:
        refuse_to_replace([folder / "index.html", *run_files(folder, name)])
    prepare_output(args, notebooks)

    import pandas as pd
    from tqdm import tqdm

    from simadapt.course.book import export_runs
    from simadapt.course.run import execute
    from simadapt.datasets.download import fetch_ahead
    from simadapt.files import to_csv

    missing, rows = fetch_ahead({prefix for plan in plans for prefix in plan.downloads}), []
    try:
        for plan, folder in zip(
            tqdm(plans, "notebook runs", file=sys.stderr), folders, strict=True
        ):
            record = execute(plan, folder, missing=missing)
            write_atomically(folder / "index.html", FORWARD.format(quote(name)) + SIGNATURE)
            run_facts = {"run": folder.name, "built_in_data": bool(record["fell_back_from"])}
            rows.append(run_facts | record["parameters"] | record["results"])
            table = to_csv(pd.DataFrame(rows))
            write_atomically(args.out / "results.csv", table)
    finally:
        if rows:
            export_runs(args.out, folders[: len(rows)])
    print(table, end="")
