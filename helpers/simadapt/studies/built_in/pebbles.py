from simadapt.studies.built_in.simulated import pebbles  # noqa: F401
