"""Write a static site on which a class or a crowd answers a study's questions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="holds pictures, sounds or an items.csv")
    add("--out", metavar="DIR", type=Path, required=True, help="the folder to put on a web host")
    add(
        "--ask", metavar="TASK",
        help="odd, rating, or K-of-N such as 1-of-2. Default: as the folder's judgments, else odd",
    )  # fmt: skip
    add("--questions", metavar="N", type=int, default=60, help="for each participant. Default: 60")
    add("--catch", metavar="N", type=int, help="catch trials to add. Default: 1 for 20 questions")
    add("--instructions", metavar="FILE", type=Path, help="plain text for the first page")
    add("--post", metavar="URL", help="send each participant's CSV here")
    add("--finish", metavar="URL", help="the completion link, shown at the end")
    add("--seed", metavar="N", type=int, default=0, help="draws the questions. Default: 0")


def run(args: Namespace) -> None:
    from simadapt.collecting.survey import write_survey
    from simadapt.reading.tables import decode, read_bytes

    text = None
    if args.instructions:
        text, _ = decode(read_bytes(args.instructions.expanduser()), args.instructions.name)
    summary = write_survey(
        args.folder,
        args.out,
        ask=args.ask,
        questions=args.questions,
        catch=args.catch,
        instructions=text and "\n".join(text.splitlines()),
        post=args.post,
        finish=args.finish,
        seed=args.seed,
    )
    print(
        f"{summary}\nOpen {args.out / 'index.html'} to try it, then put its folder on a web host."
    )
    print(f"Put the participants' files in {Path(args.folder, 'answers')}.")
