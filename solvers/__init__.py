"""Adapters for general solvers, installed as csbp.solvers and reached through the registry."""
