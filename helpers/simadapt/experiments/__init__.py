"""Experiments take arrays or studies and return tidy data frames."""
