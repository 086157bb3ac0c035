"""Named descriptors against listeners' ratings of timbre (notebook 10)."""
