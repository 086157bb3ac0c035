"""Copy the notebooks, with the pages and figures that they link to, into a new folder."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from simadapt.storage import course_folder

PARTS = ("notebooks", "docs", "figures", "data")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(args: Namespace) -> None:
    if taken := [part for part in PARTS if (args.folder / part).exists()]:
        raise ValueError(f"{args.folder / taken[0]} exists already. Nothing was copied.")
    for part in PARTS:
        shutil.copytree(course_folder() / part, args.folder / part, copy_function=shutil.copyfile)
    print(f"Copied. Open the course with: jupyter lab {args.folder / 'notebooks'}")
