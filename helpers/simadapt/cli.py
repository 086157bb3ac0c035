"""The `simadapt` command. Each subcommand imports what it needs only when it runs."""

import io
import json
import os
import shlex
import sys
import warnings
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from simadapt import __version__

# nbformat imports jsonschema, which spends seconds on this optional grammar. No notebook needs it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

MOST_AT_ONCE = 4  # a notebook can take a gigabyte of memory
FORWARD = '<!DOCTYPE html><meta http-equiv="refresh" content="0; url={}.html">'


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.command(args)
    except (ValueError, OSError) as error:
        print(f"simadapt: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("simadapt: interrupted. Finished jobs are kept for the next run.", file=sys.stderr)
        return 130
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="simadapt", description="Learning what 'similar' means.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[Namespace], None], out: str = "") -> ArgumentParser:
        # No abbreviations: a flag added later must not change what an old command line means.
        name, job = function.__name__, function.__doc__
        own = commands.add_parser(name, allow_abbrev=False, help=job, description=job)
        own.set_defaults(command=function)
        if out:
            own.add_argument(
                "--out", type=_path, default=out, metavar="DIR", help="default: " + out
            )
        return own

    _add_run_options(command(run, "runs"), command(sweep, "runs/sweep"), command(paper, "figures"))
    command(book, "book")
    add = command(copy).add_argument
    add("folder", type=_path, metavar="DIR")
    add("--solutions", action="store_true", help="include the solutions and the teachers' page")
    _add_fit_options(command(fit).add_argument)
    _add_survey_options(command(survey))
    add = command(like).add_argument
    add("folder", metavar="FOLDER", help="holds sounds, pictures or texts, perhaps in subfolders")
    add("item", metavar="ITEM", help="a file, or its path below FOLDER, with or without its suffix")
    add("-k", metavar="N", type=int, default=5, help="how many to print; default: 5")
    add("--features", metavar="NAME", action="append", help="named (default), or a model; repeat")
    add("--state", metavar="FILE", help="your actions; default: FOLDER/simadapt-actions.json")
    return parser


def _add_run_options(run: ArgumentParser, sweep: ArgumentParser, paper: ArgumentParser) -> None:
    which = "a number, name or path"
    run.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help=f"{which}; default: all")
    sweep.add_argument("notebook", metavar="NOTEBOOK", help=which)
    sweep.add_argument(
        "-g", "--grid", nargs="+", action="append", required=True, metavar=("NAME", "VALUE"),
        help="a parameter and the values to try; repeat for more",
    )  # fmt: skip
    for parser in run, sweep:
        parser.add_argument(
            "-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
            help="set a notebook parameter; repeat for more",
        )  # fmt: skip
        parser.add_argument(
            "--profile", choices=["quick", "paper"], default="quick",
            help="quick: the defaults. paper: real data only, at full size",
        )  # fmt: skip
    paper.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="default: all")
    paper.add_argument("--n-jobs", type=int, default=-1, help="workers; default: every core")
    paper.add_argument("--redraw", action="store_true", help="only draw the tables in DIR again")
    for parser in run, sweep, paper:
        parser.add_argument("--scheduler", metavar="ADDRESS", help="run jobs on this Dask cluster")


def _add_fit_options(add: Callable[..., Any]) -> None:
    add("folder", metavar="FOLDER", help="holds items.csv, judgments.csv and perhaps facets.toml")
    add("--learner", metavar="NAME", default="logistic", help="default: logistic")
    add(
        "--features", metavar="NAME", action="append",
        help="facets from the items' pictures, sounds or texts: 'named' for readable descriptors, "
        "or a pretrained model's name or folder for its layers; repeat for more",
    )  # fmt: skip
    add("--test", metavar="FILE", type=_path, help="score on these judgments, not on ten folds")
    add("--report", metavar="DIR", type=_path, help="also write report.html, figures and tables")
    add("--save", metavar="FILE", type=_path, help="also write the fitted Similarity as JSON")
    add("--save-embedding", metavar="FILE", type=_path, help="the same for the Embedding")


def _add_survey_options(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument, default=SUPPRESS)  # the functions have the defaults
    add("folder", metavar="FOLDER", help="holds pictures, sounds or an items.csv")
    way = parser.add_mutually_exclusive_group(required=True).add_argument
    way("--serve", action="store_true", help="serve it on the local network, and keep the answers")
    way("--out", metavar="DIR", type=Path, help="write it to a folder, to put on a web host")
    add(
        "--ask", metavar="TASK",
        help="odd, rating, or K-of-N such as 1-of-2; default: as the folder's judgments, else odd",
    )  # fmt: skip
    add("--questions", metavar="N", type=int, help="for each participant; default: 60")
    add("--catch", metavar="N", type=int, help="catch trials to add; default: 1 for 20 questions")
    add("--instructions", metavar="FILE", type=Path, help="plain text for the first page")
    add("--page", metavar="FILE", type=Path, help="your edited or translated index.html")
    add("--finish", metavar="URL", help="the completion link, shown at the end")
    add("--seed", metavar="N", type=int, help="draws the questions; default: 0")
    add("--host", metavar="ADDRESS", help="with --serve: listen only here; default: everywhere")
    add("--port", metavar="N", type=int, help="with --serve; default: 8000")
    add("--post", metavar="URL", help="with --out: send each participant's CSV here")
    add("--datapipe", metavar="ID", help="with --out: send it to this DataPipe experiment")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def run(args: Namespace) -> None:
    """Execute notebooks, and write them with their records and an HTML book."""
    from simadapt.course.catalogue import find_notebooks, missing_extra, plan_runs
    from simadapt.course.run import book_files, require_free, run_files

    notebooks = find_notebooks(args.notebooks)
    _require_extras(notebooks if args.notebooks else ())
    left_out = {path: reason for path in notebooks if (reason := missing_extra(path))}
    plans = plan_runs(notebooks, _without_repeats(args.parameter), args.profile)
    plans = [plan for plan in plans if plan.notebook not in left_out]
    require_free(book_files(args.out))
    require_free(file for path in notebooks for file in run_files(args.out, path.stem))
    _prepare_output(args, notebooks)

    import joblib

    from simadapt.course.book import export_runs
    from simadapt.course.run import execute
    from simadapt.datasets.download import fetch_ahead
    from simadapt.jobs import local_workers

    missing = fetch_ahead({prefix for plan in plans for prefix in plan.downloads})
    # Quick notebooks are mostly serial, so several run at once. Full-size ones fill every core.
    at_once = min(len(plans), joblib.cpu_count(), MOST_AT_ONCE) if args.profile == "quick" else 1
    share = joblib.cpu_count() // at_once  # more workers would only import the package and wait
    options = {"show_progress": at_once == 1, "missing": missing, "cores": share}
    calls = (joblib.delayed(execute)(plan, args.out, **options) for plan in plans)
    records = []
    try:
        for record in local_workers(at_once)(calls):
            records.append(record)
            print(f"{record['notebook']}: {record['seconds']:.0f} s", flush=True)
    finally:
        if records:
            index = export_runs(args.out, [args.out], [*left_out])
    for path, reason in left_out.items():
        print(f"{path.stem} was not run, and the book shows a stored run. It {reason}")
    print(_data_used(records, missing), f"Open {index}", sep="\n")


def _data_used(records: list[dict[str, Any]], missing: dict[str, str]) -> str:
    public = sorted({name.partition("/")[0] for r in records for name in r["data_sha256"]})
    lines = [f"Public data read: {', '.join(public) or 'none'}."]
    for record in sorted(records, key=lambda record: record["notebook"]):
        if wanted := ", ".join(record["fell_back_from"]):
            lines.append(f"{record['notebook']} ran on built-in data: {wanted} could not be had.")
        elif (dataset := record["parameters"].get("dataset", "auto")) != "auto":
            lines.append(f"{record['notebook']} ran on {dataset}.")
    first_of_each_set = {name.partition("/")[0]: why for name, why in reversed(missing.items())}
    return "\n".join([*lines, *sorted(first_of_each_set.values())])


def sweep(args: Namespace) -> None:
    """Run one notebook for every combination of some parameters, and gather one table."""
    from simadapt.course.catalogue import find_notebooks, plan_runs
    from simadapt.course.run import SIGNATURE, book_files, require_free, run_files

    if bare := [name for name, *values in args.grid if not values]:
        raise ValueError(f"-g {bare[0]} needs at least one value.")
    notebooks = find_notebooks([args.notebook])
    _require_extras(notebooks)
    points = product(*([(name, value) for value in values] for name, *values in args.grid))
    given = [_without_repeats([*args.parameter, *point]) for point in points]
    plans = [plan_runs(notebooks, parameters, args.profile)[0] for parameters in given]
    name, folders = notebooks[0].stem, [args.out / f"{k + 1:03d}" for k in range(len(plans))]
    require_free([args.out / "results.csv", *book_files(args.out)])
    for folder in folders:
        require_free([folder / "index.html", *run_files(folder, name)])
    _prepare_output(args, notebooks)

    import pandas as pd
    from tqdm import tqdm

    from simadapt.course.book import export_runs
    from simadapt.course.run import execute
    from simadapt.datasets.download import fetch_ahead
    from simadapt.files import to_csv, write_atomically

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


def paper(args: Namespace) -> None:
    """Run the full-size experiments' notebooks, and write their tables and figures."""
    from simadapt.course.catalogue import experiments, missing_extra, plan_runs
    from simadapt.course.parameters import N_JOBS, check_parameters, unknown_name
    from simadapt.course.run import execute, require_free, run_files

    known = {path.stem: path for path in experiments()}
    check_parameters(vars(args), n_jobs=N_JOBS)
    if unknown := [name for name in args.experiments if name not in known]:
        raise unknown_name("experiment", unknown[0], list(known))
    notebooks, runs = [known[name] for name in args.experiments or known], args.out / "runs"
    _require_extras(notebooks if args.experiments else ())
    require_free(file for path in notebooks for file in run_files(runs, path.stem))
    _prepare_output(args, notebooks)
    given = {"recompute": str(not args.redraw), "n_jobs": str(args.n_jobs)}
    for plan in plan_runs(notebooks, given | {"out": str(args.out.absolute())}, "quick"):
        if reason := missing_extra(plan.notebook):
            print(f"{plan.notebook.stem} was not run. It {reason}")
        else:
            seconds = execute(plan, runs, show_progress=True)["seconds"]
            print(f"{plan.notebook.stem}: {seconds:.0f} s. Open {runs / plan.notebook.name}")


def book(args: Namespace) -> None:
    """Build the HTML book from the notebooks' stored outputs, without executing anything."""
    from simadapt.course.book import build_book
    from simadapt.course.catalogue import find_notebooks
    from simadapt.course.run import book_files, require_free

    notebooks = {path.stem: path for path in find_notebooks([])}
    require_free(book_files(args.out))
    _say_which([*notebooks.values()])
    print(f"Open {build_book(notebooks, args.out, {})}")


def copy(args: Namespace) -> None:
    """Copy the notebooks, with the pages and figures that they link to, into a new folder."""
    from simadapt.course.catalogue import course_in_use
    from simadapt.course.handout import copy_course

    course = course_in_use()
    for name in copy_course(course, args.folder, solutions=args.solutions):
        print(f"{name}: the problem's starter code was put back, without the outputs after it.")
    print(f"Copied {course}. Open the copy with: jupyter lab {shlex.quote(str(args.folder))}")


def fit(args: Namespace) -> None:
    """Learn facet weights from a study folder: CSV on stdout, and a report on stderr."""
    from simadapt.checks import StudyWarning
    from simadapt.learners.names import make_learner
    from simadapt.report.analyse import analyse
    from simadapt.report.text import report_text, weights_csv
    from simadapt.studies.loading import load_study, load_with_test

    # Whatever can be refused is refused before a large folder is read.
    make_learner(args.learner)
    saved = {"Similarity": args.save, "Embedding": args.save_embedding}
    saved = {model: path for model, path in saved.items() if path}
    if len(set(saved.values())) < len(saved):
        raise ValueError("--save and --save-embedding need two different files.")
    for model, path in saved.items():
        _check_save(path, model)
    if args.report:
        # Only here, since the plotting libraries are slow to import.
        from simadapt.report.page import replaceable_files, write_report

        replaceable_files(args.report)
    with warnings.catch_warnings(action="ignore", category=StudyWarning):  # the report has them
        if args.test:
            study, test = load_with_test(args.folder, args.test, args.features)
        else:
            study, test = load_study(args.folder, features=args.features), None
        if args.save and not study.facets:
            raise ValueError(
                "--save writes facets' weights, and this study has no facets. "
                "--save-embedding FILE writes its embedding."
            )
        report = analyse(study, test=test, learner=args.learner)

    print(report_text(report), file=sys.stderr, flush=True)
    for model, path in saved.items():
        if (fitted := getattr(report, model.lower())) is None:
            raise ValueError("The embedding was skipped for size: use Embedding().fit(study).")
        try:
            fitted.save(path)
        except OSError as error:
            raise ValueError(f"{path} cannot be written: {error.strerror}.") from None
    if args.report:
        print(f"\nOpen {write_report(report, args.report)}", file=sys.stderr, flush=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack a facet's name
    print(weights_csv(report), end="", flush=True)


def _check_save(path: Path, model: str) -> None:
    """Only an earlier file of the same model may be replaced."""
    from simadapt.files import refuse_to_replace

    def is_earlier(path: Path) -> bool:
        try:
            return bool(json.loads(path.read_bytes())["format"] == f"simadapt.{model}")
        except (OSError, ValueError, KeyError, TypeError):
            return False

    if path.suffix.lower() != ".json":
        raise ValueError(f"A saved {model} needs a name that ends in .json; got {str(path)!r}.")
    refuse_to_replace([path], is_earlier)


def survey(args: Namespace) -> None:
    """Ask a class or a crowd a study's questions: serve a survey, or write it as a static site."""
    from simadapt.collecting import serve_survey, write_survey

    options = {k: v for k, v in vars(args).items() if k not in ("command", "serve", "out")}
    if wrong := options.keys() & ({"post", "datapipe"} if args.serve else {"host", "port"}):
        raise ValueError(f"--{min(wrong)} goes with {'--out' if args.serve else '--serve'}.")
    if args.serve:
        return serve_survey(**options)
    print(write_survey(out=args.out, **options))
    print(f"Open {args.out / 'index.html'} to try it, then put its folder on a web host.")
    print(f"Put the participants' files in {Path(args.folder, 'answers')}.")


def like(args: Namespace) -> None:
    """Print a playlist: the files of a folder that are most like one of them, or a new file."""
    from simadapt.analysis.collection import Collection

    collection = Collection(args.folder, features=args.features or "named", state=args.state)
    print(*collection.study.items.file[collection.like(args.item, args.k).neighbour], sep="\n")


def _without_repeats(pairs: Sequence[Sequence[str]]) -> dict[str, str]:
    names = [pair[0] for pair in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The parameter {repeated[0]!r} is given more than once.")
    return {pair[0]: pair[1] for pair in pairs}


def _require_extras(notebooks: Sequence[Path]) -> None:
    from simadapt.course.catalogue import missing_extra

    for path in notebooks:
        if reason := missing_extra(path):
            raise ValueError(f"{path.stem} {reason}")


def _say_which(notebooks: Sequence[Path]) -> None:
    for folder in dict.fromkeys(path.resolve().parent for path in notebooks):
        print(f"Using the notebooks in {folder}", file=sys.stderr, flush=True)


def _prepare_output(args: Namespace, notebooks: Sequence[Path] = ()) -> None:
    """Check the scheduler and the output folder, so that neither fails after the work is done."""
    from simadapt.course.catalogue import course_in_use
    from simadapt.files import course_folder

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
