"""Pictures, sounds and texts in, columns and vectors out (docs/features.md).

Users enter through `load_study(..., features=...)` and `studies.with_features`.
"""
