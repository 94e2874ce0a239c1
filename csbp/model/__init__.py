"""Instances, exact arithmetic, random ensembles, and what every solver is given."""
