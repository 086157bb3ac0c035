"""A study is items, judgments about them, and facets. `loading` finds one by name or folder."""
