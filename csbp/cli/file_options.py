"""Options that say how to read an instance file."""

import argparse

import csbp
from csbp.model.instance import Instance
from csbp.model.numbers import Numbers


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("reading a file")


def load_file(args: argparse.Namespace) -> Instance:
    return csbp.load(args.file, kappa=args.kappa, model=args.model)


def load_matrix_file(args: argparse.Namespace) -> Numbers:
    from csbp.formats import load_matrix

    return load_matrix(args.file)
