"""The time and memory of named descriptors, and a network's time beside a bare forward pass.

    python tests/benchmarks/features.py [SHARE]

Writes figures/tables/benchmark_features.csv and benchmark_networks.csv; the second needs the extra
`encoders`. The inputs are generated, and take 3 GB in the temporary folder. With a SHARE such as
0.1, that share of them is timed and nothing is stored. The memory is read from Linux's /proc.
If EARLIER names the folder helpers/ of another checkout, its seconds, CPU seconds and gigabytes
on the same files are printed too.
"""

import io
import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_sample_image

from simadapt.course.experiment import store_table
from simadapt.features import networks, sounds
from simadapt.features.extract import BATCH, SETTLED, extract

RATE = 44_100
# In a process of its own, so that the time includes the imports and the memory is its own.
DESCRIBE = """
import json, re, sys, time
start = time.perf_counter()
from pathlib import Path
import pandas as pd
from simadapt import Study
from simadapt.studies import with_features
items = pd.DataFrame({sys.argv[1]: map(str, Path(sys.argv[2]).iterdir())})
assert not with_features(Study(items, [[0, 1, 2]]), "named").doubts
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
print(json.dumps([time.perf_counter() - start, time.process_time(), peak / 1e6]))
"""


def music(seconds, rng):
    t = np.arange(RATE // 2) / RATE
    pitches = rng.uniform(100, 900, 2 * seconds)
    beats = [np.sin(2 * np.pi * hertz * t) * np.exp(-6 * t) / 2 for hertz in pitches]
    return np.concatenate(beats)[:, None] + rng.normal(0, 0.02, (seconds * RATE, 2))


def as_mp3(stereo):
    with av.open(file := io.BytesIO(), "w", "mp3") as container:
        stream = container.add_stream("mp3", RATE)
        frame = av.AudioFrame.from_ndarray(np.float32(stereo).reshape(1, -1), "flt", "stereo")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def photograph(size, rng):
    pixels = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize(size))
    grainy = pixels + rng.normal(0, 4, (*pixels.shape[:2], 1))
    Image.fromarray(np.uint8(grainy.clip(0, 255))).save(file := io.BytesIO(), "jpeg", quality=90)
    return file.getvalue()


def copies(content, count, folder, suffix):
    """Files that decode alike, but that the cache takes for different: each has its own tag."""
    paths = [folder / f"{k}{suffix}" for k in range(count)]
    for k, path in enumerate(paths):
        path.write_bytes(content + f"TAG{k}".encode().ljust(128))
    return paths


def cases(share, rng):
    def clips(folder):
        copies(as_mp3(music(30, rng)), round(120 * share), folder, ".mp3")

    def photographs(folder):
        copies(photograph((4000, 3000), rng), round(1000 * share), folder, ".jpg")

    yield "an hour of stereo MP3 in 120 clips", "sound", clips
    yield "1000 JPEGs of 12 megapixels", "picture", photographs


def named(share, rng):
    sounds.load_librosa()  # it compiles itself once after installation
    for name, kind, fill in cases(share, rng):
        with TemporaryDirectory() as folder:
            fill(Path(folder))
            time.sleep(SETTLED)  # or the second run would take the files to be still changing
            command = [sys.executable, "-c", DESCRIBE, kind, folder]
            first, second = (json.loads(subprocess.check_output(command)) for _ in range(2))
            if earlier := os.environ.get("EARLIER"):
                environment = os.environ | {"PYTHONPATH": earlier}
                print(
                    name, "earlier:", subprocess.check_output(command, env=environment, text=True)
                )
        row = dict(zip(["seconds", "cpu_seconds", "gigabytes"], first, strict=True))
        yield {"input": name} | row | {"second_run_seconds": second[0]}


def network(model, inputs, prepared):
    """Ours reads, prepares, averages and caches too. The model is loaded before either is timed."""
    import torch

    [extractor] = networks.network_extractors(model, None, {})
    extractor.run(inputs[:2])
    loaded = networks._load(*extractor.run.args[:4])
    batches = [
        prepared(loaded.prepare, inputs[k : k + BATCH]) for k in range(0, len(inputs), BATCH)
    ]
    start = time.perf_counter()
    with torch.inference_mode():
        for batch in batches:
            loaded.forward(**batch, output_hidden_states=True)
    middle = time.perf_counter()
    extract(extractor, pd.Series(inputs))
    bare, ours = middle - start, time.perf_counter() - middle
    row = {"model": model, "items": len(inputs), "bare_seconds": bare, "seconds": ours}
    return row | {"ratio": ours / bare}


def pretrained(share, rng, folder):
    def pixels(prepare, paths):
        return prepare([Image.open(path) for path in paths], return_tensors="pt")

    def tokens(prepare, texts):
        return prepare(texts, padding=True, return_tensors="pt")

    paths = copies(photograph((640, 480), rng), max(BATCH, round(64 * share)), folder, ".jpg")
    yield network("facebook/dinov2-small", paths, pixels)
    words = ["the", "quiet", "river", "runs", "past", "an", "old", "mill"]
    texts = [" ".join(rng.choice(words, 60)) for _ in range(round(640 * share))]
    yield network("sentence-transformers/all-MiniLM-L6-v2", texts, tokens)


def main(share):
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as cache:
        os.environ["SIMADAPT_CACHE"] = cache
        tables = {"benchmark_features": pd.DataFrame(named(share, rng))}
        if find_spec("torch"):
            tables["benchmark_networks"] = pd.DataFrame(pretrained(share, rng, Path(cache)))
    for name, table in tables.items():
        print(table.round(2).to_string())
        if share == 1:
            store_table(name, table, digits=3)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
