"""Options that several commands share."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from simadapt.course.catalogue import course_in_use, missing_extra
from simadapt.files import course_folder


def add_run_options(parser: ArgumentParser, out: str) -> None:
    parser.add_argument(
        "-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="set a notebook parameter; repeat for more",
    )  # fmt: skip
    parser.add_argument(
        "--profile", choices=["quick", "paper"], default="quick",
        help="quick: the defaults. paper: real data only, at full size",
    )  # fmt: skip
    add_output_options(parser, out)


def add_output_options(parser: ArgumentParser, out: str) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path(out), metavar="DIR", help=f"default: {out}"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run sweeps on this Dask cluster")


def without_repeats(pairs: Sequence[Sequence[str]]) -> dict[str, str]:
    names = [pair[0] for pair in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The parameter {repeated[0]!r} is given more than once.")
    return {pair[0]: pair[1] for pair in pairs}


def _require_extras(notebooks: Sequence[Path]) -> None:
    for path in notebooks:
        if reason := missing_extra(path):
            raise ValueError(f"{path.stem} {reason}")


def _say_which(notebooks: Sequence[Path]) -> None:
    for folder in dict.fromkeys(path.resolve().parent for path in notebooks):
        print(f"Using the notebooks in {folder}", file=sys.stderr, flush=True)


def prepare_output(args: Namespace, notebooks: Sequence[Path] = ()) -> None:
    """Check the scheduler and the output folder, so that neither fails after the work is done."""
    sources = [course / "notebooks" for course in (course_folder(), course_in_use())]
    sources += [path.parent for path in notebooks]
    if args.out.resolve() in [folder.resolve() for folder in sources]:
        raise ValueError(f"--out {args.out} holds the notebooks themselves. Choose another folder.")
    if args.scheduler:
        from simadapt.jobs import connect

        connect(args.scheduler).close()
        os.environ["SIMADAPT_SCHEDULER"] = args.scheduler  # the kernels inherit it
    args.out.mkdir(parents=True, exist_ok=True)
    _say_which(notebooks)
