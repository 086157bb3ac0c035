from simadapt.cli import main as main
