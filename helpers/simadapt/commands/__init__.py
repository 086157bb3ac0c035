"""The subcommands of `simadapt`. Each has `add_arguments(parser)` and `run(args)`."""
