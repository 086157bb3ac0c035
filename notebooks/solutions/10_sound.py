"""The chroma of a sound.

1. The frequency f lies 12 log2(f / 440) semitones above an A. Round that, add 9, and take the
   remainder after dividing by 12, so that all octaves fall together.
3. The third harmonic of 220 Hz is 660 Hz, which is an E. A bright note has strong harmonics, so
   its chroma holds notes that nobody played. Chroma is therefore not free of timbre.
"""


def chroma(samples):
    power = np.abs(np.fft.rfft(samples)) ** 2
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    used = hertz >= 50
    places = (np.round(12 * np.log2(hertz[used] / 440)).astype(int) + 9) % 12
    totals = np.bincount(places, power[used], minlength=12)
    return totals / totals.sum()
