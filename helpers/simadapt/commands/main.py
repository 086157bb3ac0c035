"""The `simadapt` command. Each subcommand is a module in `commands`."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from simadapt import __version__
from simadapt.commands import book, copy, fit, paper, run, survey, sweep

COMMANDS = {
    "run": run,
    "fit": fit,
    "survey": survey,
    "sweep": sweep,
    "paper": paper,
    "book": book,
    "copy": copy,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="simadapt", description="Learning what 'similar' means.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        summary = (command.__doc__ or "").splitlines()[0]
        # No abbreviations: a flag added later must not change what an old command line means.
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        command.add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        COMMANDS[args.command].run(args)
    except (ValueError, OSError) as error:
        print(f"simadapt: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("simadapt: interrupted. Finished jobs are kept for the next run.", file=sys.stderr)
        return 130
    return 0
