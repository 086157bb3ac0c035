"""Sound files in any format, for tests."""

import av
import numpy as np

CODECS = {
    ".wav": "pcm_s16le",
    ".aiff": "pcm_s16be",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".ogg": "libopus",
    ".m4a": "aac",
    ".aac": "aac",
}


def write_sound(path, samples, rate, codec=None, tags=None, quality=None, **options):
    """`samples` has one column for each channel, or is mono. `options` go to the container."""
    samples = np.asarray(samples, np.float32)
    layout = "mono" if samples.ndim == 1 else f"{samples.shape[1]}c"
    codec = codec or CODECS[path.suffix]
    with av.open(path, "w", container_options=options) as file:
        file.metadata.update(tags or {})
        stream = file.add_stream(codec, 48_000 if codec == "libopus" else rate, layout=layout)
        if quality is not None:  # a variable bit rate
            stream.options = {"flags": "+qscale", "global_quality": str(118 * quality)}
        file.start_encoding()
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
            frame.rate, frame.pts = rate, 0
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
