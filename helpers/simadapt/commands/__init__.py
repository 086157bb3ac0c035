"""The subcommands of `simadapt`. Each has `add_arguments(parser)` and `run(args)`."""

import sys

# nbformat imports jsonschema, which spends seconds on this optional grammar. No notebook needs it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
