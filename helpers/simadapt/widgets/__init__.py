"""The reader as the listener (notebook 11): an interview, its live panel and a still of it."""
