from simadapt.analysis.protocol import all_set, at_most  # noqa: F401
