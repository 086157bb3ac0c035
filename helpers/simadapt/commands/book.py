"""Build the HTML book from the notebooks' stored outputs, without executing anything."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from simadapt.commands.options import _say_which


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("book"), metavar="DIR", help="default: book"
    )


def run(args: Namespace) -> None:
    from simadapt.course.book import build_book
    from simadapt.course.catalogue import find_notebooks
    from simadapt.course.ownership import book_files, refuse_to_replace

    notebooks = {path.stem: path for path in find_notebooks([])}
    refuse_to_replace([*book_files(args.out), *(args.out / f"{name}.html" for name in notebooks)])
    _say_which([*notebooks.values()])
    print(f"Open {build_book(notebooks, args.out, {})}")
