"""Copy the notebooks, with the pages and figures that they link to, into a new folder."""

import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from simadapt.course.catalogue import course_in_use
from simadapt.files import _refuse_to_replace, staged_folder

PARTS = ("notebooks", "docs", "figures", "data")
FOR_TEACHERS = ("solutions", "teaching.md")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--solutions",
        action="store_true",
        help="for teachers: include the solutions and their page",
    )


def run(args: Namespace) -> None:
    _refuse_to_replace(args.folder / part for part in PARTS)
    left_out = ["__pycache__", ".ipynb_checkpoints", *([] if args.solutions else FOR_TEACHERS)]
    course = course_in_use()
    if any(args.folder.resolve().is_relative_to(course / part) for part in PARTS):
        raise ValueError(f"{args.folder} lies in what would be copied. Choose another folder.")
    with staged_folder(args.folder) as draft:
        for part in PARTS:
            shutil.copytree(
                course / part,
                draft / part,
                ignore=shutil.ignore_patterns(*left_out),
                copy_function=shutil.copyfile,
            )
    print(f"Copied {course}. Open the copy with: jupyter lab {shlex.quote(str(args.folder))}")
