"""Rerandomisation: draw treatment assignments uniformly among those that balance covariates.

    python examples/balanced_assignments.py people.csv age educ re75 --kappa 0.5 --out draws.csv

The table has one person to a row. Each covariate z is standardised, and an assignment x in
{-1,+1}^n is balanced if every |z . x| <= kappa sqrt(n). With near-equal arms, that bounds each
standardised difference of means by about 2 kappa / sqrt(n).
"""

import argparse

import numpy as np

import csbp
from csbp.formats import load_matrix, save_matrix


def balance_instance(covariates: np.ndarray, kappa: float, equal_arms: bool) -> csbp.Instance:
    """`covariates` has one covariate to a row. A constant one is balanced by any assignment."""
    centred = covariates - covariates.mean(axis=1, keepdims=True)
    varying = centred[np.ptp(covariates, axis=1) > 0]
    instance = csbp.Instance.symmetric(varying / varying.std(axis=1, keepdims=True), kappa)
    if not equal_arms:
        return instance
    matrix = np.vstack([instance.matrix, np.ones(instance.n)])
    return csbp.Instance(matrix, [*instance.lower, -1], [*instance.upper, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table")
    parser.add_argument("covariates", nargs="+", help="names of the columns to balance")
    parser.add_argument("--kappa", type=float, default=0.5)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--equal-arms", action="store_true", help="sizes differ by at most one")
    parser.add_argument("--out", help="a file for the draws, one assignment to a row")
    args = parser.parse_args()

    covariates = load_matrix(args.table, columns=args.covariates, transpose=True).astype(float)
    instance = balance_instance(covariates, args.kappa, args.equal_arms)
    draws = csbp.sample(instance, args.size, seed=args.seed)
    print(f"{len(draws)} balanced assignments of {instance.n} people")
    print(f"each is treated in {(draws > 0).mean(axis=0).min():.1%} of them or more")
    if args.out:
        save_matrix(draws, args.out)


if __name__ == "__main__":
    main()
