"""Execute notebooks, and write them with their records and an HTML copy."""

from argparse import ArgumentParser, Namespace

from simadapt.commands.options import add_run_options, prepare_output, without_repeats

MOST_AT_ONCE = 4  # a notebook can take a gigabyte of memory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a number, name or path; default: all"
    )
    add_run_options(parser, out="runs")


def run(args: Namespace) -> None:
    from simadapt.course.catalogue import find_notebooks, plan_runs

    notebooks = find_notebooks(args.notebooks)
    plans = plan_runs(notebooks, without_repeats(args.parameter), args.profile)
    prepare_output(args, notebooks)

    import joblib

    from simadapt.course.execution import execute
    from simadapt.course.pages import export_pages

    # Quick notebooks are mostly serial, so several run at once. Full-size ones fill every core.
    at_once = min(len(plans), joblib.cpu_count(), MOST_AT_ONCE) if args.profile == "quick" else 1
    calls = (joblib.delayed(execute)(plan, args.out, show_progress=at_once == 1) for plan in plans)
    try:
        for record in joblib.Parallel(at_once, return_as="generator_unordered")(calls):
            missed = ", ".join(record["fell_back_from"])
            note = f" (on built-in data: {missed} could not be had)" if missed else ""
            print(f"{record['notebook']}: {record['seconds']:.0f} s{note}", flush=True)
    finally:
        index = export_pages(args.out)
    print(f"Open {index}")
