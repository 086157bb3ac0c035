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
        "--features",
        metavar="NAME",
        action="append",
        help="facets from the items' pictures, sounds or texts: 'named' for readable descriptors, "
        "or a pretrained model's name or folder for its layers; repeat for more",
    )
    parser.add_argument(
        "--test", metavar="FILE", type=_path, help="score on these judgments, in place of ten folds"
    )
    parser.add_argument(
        "--report", metavar="DIR", type=_path, help="also write report.html, figures and tables"
    )
    for option, model in (("--save", "Similarity"), ("--save-embedding", "Embedding")):
        parser.add_argument(
            option, metavar="FILE", type=_path, help=f"also write the fitted {model} as JSON"
        )


def run(args: Namespace) -> None:
    from simadapt.learners.names import make_learner
    from simadapt.reading.notes import StudyWarning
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


def _path(text: str) -> Path:
    return Path(text).expanduser()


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
