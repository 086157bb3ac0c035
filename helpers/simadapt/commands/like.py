"""Print a playlist: the files of a folder that are most like one of them, or like a new file."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="holds sounds, pictures or texts, perhaps in subfolders")
    add("item", metavar="ITEM", help="a file, or its path below FOLDER, with or without its suffix")
    add("-k", metavar="N", type=int, default=5, help="how many to print. Default: 5")
    add("--features", metavar="NAME", action="append", help="named (default), or a model; repeat")
    add("--state", metavar="FILE", help="your actions. Default: FOLDER/simadapt-actions.json")


def run(args: Namespace) -> None:
    from simadapt.analysis.collection import Collection

    collection = Collection(args.folder, features=args.features or "named", state=args.state)
    print(*collection.study.items.file[collection.like(args.item, args.k).neighbour], sep="\n")
