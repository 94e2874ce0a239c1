"""`csbp gardner`: the experiment, the formulas alone, or one set of patterns."""

import argparse
import os
from typing import Any

import numpy as np

from csbp import spherical
from csbp.cli import INCOMPLETE
from csbp.cli.experiment_options import add_experiment_options, experiment_options, show_summary
from csbp.cli.file_options import add_file_options, load_matrix_file, refuse_file_options
from csbp.cli.output import show
from csbp.harness import gardner_summary
from csbp.harness.gardner_experiment import BIASES, KAPPAS, NOISES, SIZES, gardner
from csbp.harness.outputs import is_page
from csbp.model.ensembles import DISORDERS
from csbp.spherical.memory import checked_noise
from csbp.spherical.patterns import disorder_for

_LONGEST_PRINTED = 20  # entries of a vector, outside JSON
_ONE_SET = ("labels", "label_column", "memory", "noise", "restarts", "time_limit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With FILE, --alpha or --m, it solves one set of patterns. Else it runs a grid."
    grid = parser.add_argument_group(
        "random patterns: lists for the grid, single values for one set"
    )
    for name, kind, meaning, default in (
        ("n", int, "dimensions", SIZES),
        ("kappa", float, "margins", KAPPAS),
        ("bias", float, "the mean of each entry and label, in [0, 1)", BIASES),
    ):
        values = " ".join(f"{value:g}" for value in default)
        grid.add_argument(f"--{name}", type=kind, nargs="+", help=f"{meaning} (grid: {values})")
    grid.add_argument("--disorder", choices=DISORDERS, help="default: rademacher only with a bias")
    grid.add_argument("--instances", type=int, help="at each point (default: 4 to 200, by cost)")
    grid.add_argument("--formula", action="store_true", help="print the formulas; measure nothing")
    one = parser.add_argument_group("one set of patterns; --out saves its x, or its couplings")
    one.add_argument("file", nargs="?", help="a matrix with one pattern a row")
    one.add_argument("--alpha", type=float, help="random patterns per dimension")
    one.add_argument("--m", type=int, help="random patterns")
    labels = one.add_mutually_exclusive_group()
    labels.add_argument("--labels", metavar="FILE", help="one -1 or +1 for each pattern")
    labels.add_argument("--label-column", choices=("first", "last"), help="labels within the file")
    labels.add_argument("--memory", action="store_true", help="store the patterns; test recall")
    one.add_argument("--noise", type=float, nargs="+", help="shares of signs flipped, for --memory")
    one.add_argument("--restarts", type=int, help="of the local search (default 4, if undecided)")
    one.add_argument("--time-limit", type=float, metavar="SECONDS")
    add_experiment_options(parser)
    add_file_options(parser, bounds=False)


def run(args: argparse.Namespace) -> int:
    if args.file is None:
        refuse_file_options(args)
    if any(value is not None for value in (args.file, args.alpha, args.m)):
        return _solve_one_set(args)
    _refuse(args, "needs one set of patterns: give a file, or --n with --alpha or --m", *_ONE_SET)
    if args.formula:
        _refuse(
            args, "does not apply to --formula", "n", "disorder", "instances", "out", "scheduler"
        )
        show_summary(args, gardner_summary.formulas(args.kappa or KAPPAS, args.bias or BIASES))
        return 0
    with experiment_options(args) as options:
        results = gardner(**_given(args, "n", "kappa", "bias", "disorder", "instances"), **options)
    show_summary(args, gardner_summary.capacities(results))
    return 0


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(args, name) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def _refuse(args: argparse.Namespace, reason: str, *names: str) -> None:
    for name in _given(args, *names):
        raise ValueError(f"--{name.replace('_', '-')} {reason}")


def _single(args: argparse.Namespace, name: str, default: Any = None) -> Any:
    first, *others = getattr(args, name) or [default]
    if others:
        raise ValueError(f"one set of patterns takes one --{name}")
    return first


def _solve_one_set(args: argparse.Namespace) -> int:
    _refuse(args, "does not apply to one set of patterns", "instances", "formula", "scheduler")
    _check_out(args)
    H, labels, fields = _random_patterns(args) if args.file is None else _file_patterns(args)
    fields |= {"n": H.shape[1], "m": len(H)}
    found, saved = _memory(args, H) if args.memory else _margin(args, H, labels)
    if args.out is not None:
        from csbp.formats import save_matrix

        if saved is not None:
            save_matrix(np.atleast_2d(saved), args.out)
        found["saved"] = "nothing: there is no x" if saved is None else args.out
    for name in () if args.json else ("x", "weights"):
        if found.get(name) is not None and len(found[name]) > _LONGEST_PRINTED:
            found[name] = f"{len(found[name])} entries, which --json prints"
    show(args, fields | found)
    return INCOMPLETE if found.get("status") == "unknown" else 0


def _check_out(args: argparse.Namespace) -> None:
    if args.out is None:
        return
    if is_page(args.out):
        raise ValueError("a report needs the grid: for one set of patterns, --out saves a matrix")
    for source in (args.file, args.labels):
        if source and os.path.exists(args.out) and os.path.samefile(source, args.out):
            raise ValueError(f"--out would replace the input {source}")


def _random_patterns(args: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    _refuse(args, "needs a file of patterns", "labels", "label_column")
    if args.n is None:
        raise ValueError("--alpha and --m need --n")
    bias, kappa = _single(args, "bias", 0.0), _single(args, "kappa")
    disorder = disorder_for(bias, args.disorder or ("rademacher" if args.memory else None))
    fields = {"bias": bias, "disorder": disorder, "seed": args.seed}
    H, labels = spherical.random_patterns(_single(args, "n"), alpha=args.alpha, m=args.m, **fields)
    if kappa is not None:
        fields |= gardner_summary.formula(kappa, bias)
    return H, labels, fields


def _file_patterns(args: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    from csbp.formats import load_matrix

    random = ("n", "alpha", "m", "bias", "disorder")
    _refuse(args, "describes random patterns, but a file was given", *random)
    H, labels = load_matrix_file(args), None
    if args.labels is not None:
        labels = load_matrix(args.labels)
    elif args.label_column is not None:
        column = 0 if args.label_column == "first" else -1
        H, labels = np.delete(H, column, axis=1), H[:, column]
    return H, labels, {"file": args.file}


def _margin(args: argparse.Namespace, H: Any, labels: Any) -> tuple[dict[str, Any], Any]:
    _refuse(args, "needs --memory", "noise")
    kappa, options = _single(args, "kappa"), _given(args, "threads", "time_limit")
    if kappa is None:
        _refuse(args, "needs --kappa", "restarts")
        best = spherical.max_margin(H, labels, **options)
        return {**_describe(best), "x": best.x, "weights": best.weights}, best.x
    answer = spherical.feasibility(H, kappa, labels, **options, **_given(args, "restarts", "seed"))
    fields = {"kappa": kappa, "status": answer.status, "xi": answer.xi, "xi_lower": answer.xi_lower}
    if answer.margin is not None:
        fields |= _describe(answer.margin)
    return {**fields, "x": answer.x, "weights": answer.weights}, answer.x


def _describe(best: spherical.Margin) -> dict[str, Any]:
    return {
        "separable": best.separable,
        "max_margin": best.kappa if best.separable else None,
        "margin_at_most": best.upper,
        "note": None if best.separable else "no positive margin exists",
    }


def _memory(args: argparse.Namespace, patterns: Any) -> tuple[dict[str, Any], Any]:
    _refuse(args, "does not apply to --memory", "kappa", "restarts")
    noises = [checked_noise(noise) for noise in args.noise or NOISES]
    memory = spherical.train_memory(patterns, **_given(args, "threads", "time_limit"))
    recalls = [memory.recall(noise, seed=args.seed) for noise in noises]
    fields = {
        "max_margin": memory.kappa,
        "noise": noises,
        "recalled": [recall.rate for recall in recalls],
        "overlap": [recall.overlap for recall in recalls],
    }
    return fields, memory.couplings
