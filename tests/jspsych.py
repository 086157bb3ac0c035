"""The real jsPsych, installed by npm for the slow tests: `from jspsych import node_modules`."""

import shutil
import subprocess

import pytest

PACKAGES = [
    "jspsych@8.3.0",
    "@jspsych/plugin-preload@2.1.0",
    "@jspsych/plugin-image-button-response@2.2.0",
]


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """The folder that holds the packages."""
    if not (npm := shutil.which("npm")):
        pytest.skip("npm is not on PATH, so nothing was checked against jsPsych")
    folder = tmp_path_factory.mktemp("npm")
    flags = ["--no-save", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder]
    subprocess.run([npm, "install", *flags, *PACKAGES], check=True, timeout=600)
    return folder / "node_modules"
