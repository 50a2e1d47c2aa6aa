"""What dgp does not load, and what it says where an extra is absent."""

import re
import subprocess
import sys
from pathlib import Path

MODEL = str(Path(__file__).parent / "fixtures" / "model_v2.json")
EXTRAS = ["arff", "distributed", "jinja2", "minisom", "openpyxl", "pygraphviz", "python_calamine"]


def run_without(modules, code, folder):
    blocked = f"import sys; sys.modules |= dict.fromkeys({modules})\nimport dgp\nfrom dgp.cli import main\n"
    done = subprocess.run([sys.executable, "-c", blocked + code], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done


def test_show_and_export_need_neither_numba_nor_pandas(tmp_path):
    commands = [["show", MODEL], *(["export", MODEL, "--to", to] for to in ("sql", "python", "esm", "dot"))]
    code = f"assert not any(map(main, {commands}))"
    printed = run_without(["numba", "pandas", "pyarrow", "scipy", "sklearn"], code, tmp_path).stdout
    assert "A scorecard" in printed and "SELECT" in printed and "digraph" in printed


def test_a_card_predicts_and_explains_without_numba(tmp_path):
    code = f"""
model = dgp.load({MODEL!r})
rows = [dict.fromkeys(model.scorer.inputs)] * 10
print(len(model.predict(rows)), len(model.reasons(rows)), model.explain(rows[0]))
"""
    assert run_without(["numba", "sklearn", "matplotlib"], code, tmp_path).stdout.startswith("10 10")


def test_the_main_jobs_need_no_extra_and_the_others_name_theirs(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{row % 7},{row % 7 > 3}\n" for row in range(40)))
    (tmp_path / "a.arff").write_text("@relation r\n@attribute x numeric\n@data\n1\n")
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04")
    code = """
from dgp import *
for command in ("fit a.csv -o m.json --generations 0", "predict m.json a.csv", "export m.json -o m.sql"):
    assert main(command.split()) == 0
for command in ("fit a.arff", "fit a.xlsx", "report m.json", "show m.json -o m.svg"):
    assert main(command.split()) == 1
try:
    HSOMTreeClassifier().fit([[row] for row in range(40)], [0, 1] * 20)
except ImportError as error:
    print(error, file=sys.stderr)
"""
    said = run_without(EXTRAS, code, tmp_path).stderr
    assert re.findall(r"pip install ..\[(\w+)", said) == ["arff", "excel", "plot", "plot", "hsom"]
