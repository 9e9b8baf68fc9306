"""The kinds that limit how an owner is turned."""
