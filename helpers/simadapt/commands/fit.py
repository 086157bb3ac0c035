"""Learn facet weights from a study folder: CSV on stdout, and a report on stderr."""

import io
import json
import sys
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", help="holds items.csv, judgments.csv and perhaps facets.toml"
    )
    parser.add_argument("--learner", metavar="NAME", default="logistic", help="default: logistic")
    parser.add_argument(
        "--test", metavar="FILE", type=_path, help="score on these judgments, in place of ten folds"
    )
    parser.add_argument(
        "--report", metavar="DIR", type=_path, help="also write report.html, figures and tables"
    )
    parser.add_argument(
        "--save", metavar="FILE", type=_path, help="also write the fitted Similarity as JSON"
    )


def run(args: Namespace) -> None:
    from simadapt.learners.names import make_learner
    from simadapt.reading.notes import StudyWarning
    from simadapt.report._analysis import analyse
    from simadapt.report._page import replaceable_files, write_report
    from simadapt.report._text import report_text, weights_csv
    from simadapt.studies.loading import load_study

    # Whatever can be refused is refused before a large folder is read.
    make_learner(args.learner)
    if args.save:
        _check_save(args.save)
    if args.report:
        replaceable_files(args.report)
    with warnings.catch_warnings(action="ignore", category=StudyWarning):  # the report has them
        test = args.test and load_study(args.folder, judgments=args.test)
        study = load_study(args.folder)
        if args.save and not study.facets:
            raise ValueError(
                "--save writes facets' weights, and this study has no facets. "
                "--report DIR writes its embedding's coordinates."
            )
        report = analyse(study, test=test, learner=args.learner)

    print(report_text(report), file=sys.stderr, flush=True)
    if args.save and report.similarity:
        try:
            report.similarity.save(args.save)
        except OSError as error:
            raise ValueError(f"{args.save} cannot be written: {error.strerror}.") from None
    if args.report:
        print(f"\nOpen {write_report(report, args.report)}", file=sys.stderr, flush=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack a facet's name
    print(weights_csv(report), end="", flush=True)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _check_save(path: Path) -> None:
    from simadapt.analysis.similarity import FORMAT
    from simadapt.report._page import require_writable

    if path.suffix.lower() != ".json":
        raise ValueError(f"--save needs a file name that ends in .json; got {str(path)!r}.")
    require_writable(path)
    try:
        ours = not path.exists() or json.loads(path.read_bytes())["format"] == FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise ValueError(
            f"{path} would be replaced, but it is not a Similarity that simadapt wrote. "
            "Move it, or choose another name."
        )
