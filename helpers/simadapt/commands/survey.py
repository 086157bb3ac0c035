"""Ask a class or a crowd a study's questions: serve a survey, or write it as a static site."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument, default=SUPPRESS)  # the functions have the defaults
    add("folder", metavar="FOLDER", help="holds pictures, sounds or an items.csv")
    way = parser.add_mutually_exclusive_group(required=True).add_argument
    way("--serve", action="store_true", help="serve it on the local network, and keep the answers")
    way("--out", metavar="DIR", type=Path, help="write it to a folder, to put on a web host")
    add(
        "--ask", metavar="TASK",
        help="odd, rating, or K-of-N such as 1-of-2. Default: as the folder's judgments, else odd",
    )  # fmt: skip
    add("--questions", metavar="N", type=int, help="for each participant. Default: 60")
    add("--catch", metavar="N", type=int, help="catch trials to add. Default: 1 for 20 questions")
    add("--instructions", metavar="FILE", type=Path, help="plain text for the first page")
    add("--page", metavar="FILE", type=Path, help="your edited or translated index.html")
    add("--finish", metavar="URL", help="the completion link, shown at the end")
    add("--seed", metavar="N", type=int, help="draws the questions. Default: 0")
    add("--host", metavar="ADDRESS", help="with --serve: listen only here. Default: everywhere")
    add("--port", metavar="N", type=int, help="with --serve. Default: 8000")
    add("--post", metavar="URL", help="with --out: send each participant's CSV here")
    add("--datapipe", metavar="ID", help="with --out: send it to this DataPipe experiment")


def run(args: Namespace) -> None:
    from simadapt.collecting import serve_survey, write_survey

    options = {k: v for k, v in vars(args).items() if k not in ("command", "serve", "out")}
    if wrong := options.keys() & ({"post", "datapipe"} if args.serve else {"host", "port"}):
        raise ValueError(f"--{min(wrong)} goes with {'--out' if args.serve else '--serve'}.")
    if args.serve:
        return serve_survey(**options)
    print(write_survey(out=args.out, **options))
    print(f"Open {args.out / 'index.html'} to try it, then put its folder on a web host.")
    print(f"Put the participants' files in {Path(args.folder, 'answers')}.")
