"""Options that say how to read an instance file."""

import argparse

import csbp
from csbp.model.instance import Instance


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("reading a file")


def load_file(args: argparse.Namespace) -> Instance:
    return csbp.load(args.file, kappa=args.kappa, model=args.model)
