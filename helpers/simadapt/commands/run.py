"""Execute notebooks, and write them with their records and an HTML book."""

from argparse import ArgumentParser, Namespace
from typing import Any

from simadapt.commands.options import (
    _require_extras,
    add_run_options,
    prepare_output,
    without_repeats,
)
from simadapt.course.catalogue import missing_extra

MOST_AT_ONCE = 4  # a notebook can take a gigabyte of memory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a number, name or path; default: all"
    )
    add_run_options(parser, out="runs")


def run(args: Namespace) -> None:
    from simadapt.course.catalogue import find_notebooks, plan_runs
    from simadapt.course.ownership import book_files, refuse_to_replace, run_files

    notebooks = find_notebooks(args.notebooks)
    _require_extras(notebooks if args.notebooks else ())
    left_out = {path: reason for path in notebooks if (reason := missing_extra(path))}
    plans = plan_runs(notebooks, without_repeats(args.parameter), args.profile)
    plans = [plan for plan in plans if plan.notebook not in left_out]
    refuse_to_replace(book_files(args.out))
    refuse_to_replace(file for path in notebooks for file in run_files(args.out, path.stem))
    prepare_output(args, notebooks)

    import joblib

    from simadapt.course.book import export_pages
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
            index = export_pages(args.out, [*left_out])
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
