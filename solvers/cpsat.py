"""OR-Tools CP-SAT: one worker enumerates each piece, and a portfolio of settings finds."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from csbp.model.bands import Bands
from csbp.model.control import BeyondReach, Control
from csbp.model.ensembles import one_of
from csbp.model.presolve import Problem
from csbp.model.signs import Packed, Signs
from csbp.model.solver import Emit, Piece

from . import child
from .adapter import WIDEST, Adapter, completed
from .rows import Row, rows_of_bands
from .worker import Send

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, CpSolver, CpSolverSolutionCallback

_NO_PRESOLVE = "cp_model_presolve:false symmetry_level:0 cp_model_probing_level:0"
SETTINGS = {
    "default": "",
    "clauses": f"{_NO_PRESOLVE} linearization_level:0",
    "resolution": f"{_NO_PRESOLVE} linearization_level:0 use_pb_resolution:true",
    "local": f"{_NO_PRESOLVE} use_ls_only:true"
    " feasibility_jump_decay:0.999 feasibility_jump_restart_factor:100",
}
_PROOF_REACH = 40  # on random rows, complete search seldom ends past this n
_SMALL_WEIGHT = 8  # up to here, pseudo-Boolean resolution learns more than clauses do
_DIGITS = bytes.maketrans(b"\0\1", b"01")


class CpSat(Adapter):
    name = "cpsat"

    def __init__(self, problem: Problem, *, setting: str = "auto") -> None:
        super().__init__(problem)
        self.setting = one_of(setting, "cpsat setting", ["auto", *SETTINGS])

    def visit(self, piece: Piece, emit: Emit, control: Control) -> None:
        if self.setting == "local":
            raise BeyondReach(
                "cpsat:setting=local cannot count, list, or search past an x that only rounding "
                "lets in"
            )
        bands = self.problem.bands.fix(piece.signs).narrowed_to(WIDEST)
        setting = self.setting
        if setting == "auto":
            small = np.abs(bands.matrix).max(initial=0) <= _SMALL_WEIGHT
            setting = "resolution" if small else "clauses"
        if setting == "resolution":
            self._visit_by_resolution(bands, piece, emit, control)
        else:
            self.visit_with(partial(_send_all, SETTINGS[setting]), bands, piece, emit, control)

    def _visit_by_resolution(
        self, bands: Bands, piece: Piece, emit: Emit, control: Control
    ) -> None:
        """Resolution sometimes aborts CP-SAT. Then search again, and skip what was emitted."""
        emitted: list[Packed] = []
        seen: set[bytes] = set()

        def emit_new(batch: Packed) -> None:
            if seen:
                batch = batch[[x.tobytes() not in seen for x in batch]]
            if len(batch):
                emitted.append(batch.copy())
                emit(batch)

        for order in ("IN_ORDER", "IN_REVERSE_ORDER"):
            parameters = f"{SETTINGS['resolution']} preferred_variable_order:{order}"
            try:
                return self.visit_with(
                    partial(_send_all, parameters), bands, piece, emit_new, control
                )
            except child.Crashed:
                seen = {x.tobytes() for batch in emitted for x in batch}
        return self.visit_with(
            partial(_send_all, SETTINGS["clauses"]), bands, piece, emit_new, control
        )

    def find(self, control: Control, rng: np.random.Generator) -> Signs | None:
        if self.setting in ("clauses", "resolution"):
            return super().find(control, rng)  # these gain more from pieces than from workers
        lines: list[bytes] = []
        arguments = self.problem.bands, self.setting, control.threads, int(rng.integers(2**30))
        child.run(self.name, _send_one, arguments, lines.extend, control)
        if not lines:
            return None
        x = completed(lines, np.zeros(self.problem.n, dtype=np.int8))
        if self.problem.contains(x)[0]:
            return x[0, :]
        return super().find(control, rng)  # rounding let a near miss in, and more may follow


def _send_all(parameters: str, rows: list[Row], n: int, send: Send) -> None:
    from ortools.sat.python.cp_model import CpSolverSolutionCallback

    class Sender(CpSolverSolutionCallback):
        def on_solution_callback(self) -> None:
            send(bytes(self.response_proto.solution).translate(_DIGITS))

    # Several workers would repeat solutions, and still report that the search was complete.
    parameters += " enumerate_all_solutions:true num_workers:1"
    status, _ = _solve(_model(rows, n), parameters, Sender())
    if status not in ("OPTIMAL", "INFEASIBLE"):
        raise RuntimeError(f"the enumeration ended early, with status {status}")


def _send_one(send: Send, bands: Bands, setting: str, threads: int, seed: int) -> None:
    rows = rows_of_bands(bands.narrowed_to(WIDEST))
    if rows is None:
        return
    model = _model(rows, bands.matrix.shape[1])
    turns = _portfolio(bands) if setting == "auto" else itertools.repeat(SETTINGS[setting])
    for turn, parameters in enumerate(turns):
        status, solver = _solve(
            model, f"{parameters} num_workers:{threads} random_seed:{seed + turn}"
        )
        if status in ("OPTIMAL", "FEASIBLE"):
            send(bytes(solver.response_proto.solution).translate(_DIGITS))
        if status != "UNKNOWN":
            return


def _portfolio(bands: Bands) -> Iterator[str]:
    """Settings in turn, with growing budgets of CP-SAT's own reproducible clock.

    Local search finds, clause learning proves on few signs, and the default's presolve and LP
    prove what is plainly contradictory at any size.
    """
    if bands.matrix.shape[1] <= _PROOF_REACH:
        shares = {"local": 0.1, "default": 0.02, "clauses": 1}
    else:
        shares = {"local": 1, "default": 0.05, "clauses": 0.05}
    budget = max(0.5, bands.matrix.size / 20_000)
    while True:
        for setting, share in shares.items():
            yield f"{SETTINGS[setting]} max_deterministic_time:{share * budget}"
        budget *= 4


def _model(rows: list[Row], n: int) -> "CpModel":
    """One Boolean for each sign and no others, since CP-SAT enumerates every variable."""
    from ortools.sat.python.cp_model import CpModel

    model = CpModel()
    for _ in range(n):
        model.new_bool_var("")
    for row in rows:
        terms = sorted(zip(map(abs, row.literals), row.literals, row.weights, strict=True))
        negated = sum(weight for _, literal, weight in terms if literal < 0)
        linear = model.proto.constraints.add().linear
        linear.vars.extend([variable - 1 for variable, _, _ in terms])
        linear.coeffs.extend([weight if literal > 0 else -weight for _, literal, weight in terms])
        linear.domain.extend([row.low - negated, row.high - negated])
    return model


def _solve(
    model: "CpModel", parameters: str, callback: "CpSolverSolutionCallback | None" = None
) -> tuple[str, "CpSolver"]:
    """No time limit is passed on: the parent kills this process, which covers the set-up too."""
    from ortools.sat.python.cp_model import CpSolver

    solver = CpSolver()
    if not solver.parameters.parse_text_format(f"{parameters} catch_sigint_signal:false"):
        raise RuntimeError(f"this OR-Tools does not take the parameters {parameters}")
    status = solver.status_name(solver.solve(model, callback))
    if status == "MODEL_INVALID":  # not raised, and it would pass for a count of zero
        raise RuntimeError(f"invalid model: {solver.solution_info()}")
    return status, solver
