"""Learners of facet weights. They know arrays only; `names` makes one from its name."""
