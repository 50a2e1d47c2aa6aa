import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import dgp
from dgp.kernels.rng import generator, new_stream

FIT = """
import dgp, sklearn.datasets
rows, labels = sklearn.datasets.load_wine(return_X_y=True)
graph = dgp.DecisionGraphClassifier(fitness="sei", generations=3, random_state=0).fit(rows, labels)
compact = dgp.CompactGraphClassifier(4, generations=2, random_state=0).fit(rows, labels)
result = compact.logbook_.select("fitness"), graph.logbook_.select("sei"), graph.predict(rows).tolist()
"""


def fit_here_and_in_a_new_process(**settings):
    here = {}
    exec(FIT, here)
    there = subprocess.run(
        [sys.executable, "-c", f"{FIT}print(result)"], capture_output=True, text=True, **settings
    )
    assert there.stdout == f"{here['result']}\n", there.stderr
    return there.stderr


@pytest.mark.slow
def test_a_second_process_starts_from_cached_kernels():
    assert "compiling" not in fit_here_and_in_a_new_process()


@pytest.mark.slow
def test_an_old_processor_and_an_install_with_nowhere_to_cache_give_the_same_result(tmp_path):
    shutil.copytree(Path(dgp.__file__).parent, tmp_path / "dgp", ignore=shutil.ignore_patterns("__pycache__"))
    for package in tmp_path.rglob("__init__.py"):
        (blocked := package.parent / "__pycache__").touch()  # a file in a folder's place stops even root
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "PYTHONPATH": ""}
    environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    said = fit_here_and_in_a_new_process(cwd=tmp_path, env=environment)
    assert said.count("compiling") == 1


DRAW = "from dgp.kernels.rng import generator, new_stream; print(generator(new_stream(0)).integers(99))"


@pytest.mark.slow
def test_an_edit_to_any_file_of_kernels_compiles_them_anew(tmp_path):
    shutil.copytree(Path(dgp.__file__).parent, tmp_path / "dgp", ignore=shutil.ignore_patterns("__pycache__"))

    def compiles():
        done = subprocess.run([sys.executable, "-c", DRAW], capture_output=True, text=True, cwd=tmp_path)
        assert done.stdout == f"{generator(new_stream(0)).integers(99)}\n", done.stderr
        return "compiling" in done.stderr

    assert compiles() and not compiles()
    with open(tmp_path / "dgp/kernels/blocks.py", "a") as source:
        source.write("# changed\n")
    assert compiles()


def test_other_peoples_functions_compile_as_they_would_without_dgp(capsys):
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # it has no module
    assert numba.njit(namespace["double"])(2) == 4
    assert not capsys.readouterr().err
