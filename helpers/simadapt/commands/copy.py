"""Copy the notebooks, with the pages and figures that they link to, into a new folder."""

import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from simadapt.storage import _refuse_to_replace, course_folder, staged_folder

PARTS = ("notebooks", "docs", "figures", "data")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--solutions", action="store_true", help="include the problems' solutions")


def run(args: Namespace) -> None:
    _refuse_to_replace(args.folder / part for part in PARTS)
    left_out = ["__pycache__", ".ipynb_checkpoints", *([] if args.solutions else ["solutions"])]
    with staged_folder(args.folder) as draft:
        for part in PARTS:
            shutil.copytree(
                course_folder() / part,
                draft / part,
                ignore=shutil.ignore_patterns(*left_out),
                copy_function=shutil.copyfile,
            )
    print(f"Copied. Open the course with: jupyter lab {shlex.quote(str(args.folder))}")
