"""Finding a solution, and estimating the count, where enumeration cannot reach."""
