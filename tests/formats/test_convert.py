import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import csbp
from csbp.cli import main


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("G.csv").write_text("a,b\n5,6\n7,8\n9,9\n")


def convert(arguments):
    return main(["convert", *arguments.split()])


def test_a_random_instance_is_written_with_its_seed(capsys):
    assert convert("--n 6 --alpha 0.5 out.NPZ --json") == 0
    seed = json.loads(capsys.readouterr().out)["seed"]
    assert csbp.load("out.NPZ") == csbp.random_instance(6, m=3, seed=seed)


def test_reading_options_between_the_files():
    assert convert(f"G.csv --columns b --transpose --upper {2**53 + 1} out.mat") == 0
    assert csbp.load("out.mat") == csbp.Instance([[6, 8, 9]], -np.inf, 2**53 + 1)


def test_matrix_only():
    assert convert("G.csv out.npy --matrix-only") == 0
    assert np.load("out.npy").tolist() == [[5, 6], [7, 8], [9, 9]]


def test_cnf():
    assert convert("G.csv out.cnf --kappa 1") == 0
    assert "c p show 1 2 0" in Path("out.cnf").read_text()


def test_an_ignored_objective_is_one_line_on_stderr(capsys):
    Path("a.opb").write_text("* #variable= 1 #constraint= 0\nmin: +1 x1 ;\n")
    assert convert("a.opb out.csv --json") == 0
    assert capsys.readouterr().err == "csbp: a.opb: the objective on line 2 is ignored\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("G.csv", "an output file"),
        ("G.csv out.npz", "--kappa"),
        ("G.csv ./G.csv --kappa 1", "is the input"),
        ("G.csv out.opb --matrix-only", "unknown suffix"),
        ("G.csv out.npy --matrix-only --kappa 1", "takes no --kappa"),
        ("G.csv out.npy --matrix-only --lower 1", "--lower does not apply"),
        ("G.csv out.npz --kappa 1 --cnf-encoding bdd", "only to .cnf"),
        ("absent.csv out.npz --kappa 1", "absent.csv"),
        ("--n 3 --m 1 --transpose out.npz", "--transpose applies to a file"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, cause, capsys):
    assert convert(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["G.csv"]


def test_commands_load_the_readers_only_for_a_file():
    code = "import sys, csbp.cli.arguments; sys.exit('csbp.formats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
