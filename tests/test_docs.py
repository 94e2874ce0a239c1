"""Runs the examples in the docs and docstrings.

`pycon` blocks are doctests and `python` blocks are executed; a page's blocks share a namespace and
a scratch folder. In a `console` block each `$` command must succeed and print what follows it,
where `...` matches anything and no shown output means any. `sh` blocks are too slow to run here.
"""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import csbp

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
        )
        assert done.returncode == 0, (command, done.stderr)
        assert doctest.OutputChecker().check_output(shown or "...", done.stdout, FLAGS), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {"__name__": "docs"}
    for link in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text):
        assert (page.parent / link).exists(), link
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, flags=re.M | re.S):
        if language == "python":
            exec(block, namespace)
        elif language == "console":
            run_console(block)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, {}, page.name, str(page), 0)
            test.globs = namespace
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed


def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(csbp.__path__, "csbp.")]
    modules = [importlib.import_module(name) for name in names if ".kernels." not in name]
    results = [doctest.testmod(m, extraglobs={"csbp": csbp}, optionflags=FLAGS) for m in modules]
    assert sum(result.attempted for result in results) > 0
    assert not any(result.failed for result in results)
