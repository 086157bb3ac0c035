"""Public data sets as plain tables and arrays. `download` has the rules for getting them."""
