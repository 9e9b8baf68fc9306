"""The position limits on numpy arrays, with a row for each owner: a second method for the kinds in floats."""
