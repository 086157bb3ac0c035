"""Models of distance that are not a weighted sum of facets (notebook 16)."""
