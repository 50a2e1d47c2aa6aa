"""Running exported JavaScript."""

import datetime
import json
import os
import shutil
import subprocess

import pytest

NODE_PROGRAM = """
const attempt = (run) => { try { return run(); } catch (error) { return error.message; } };
const jobs = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(jobs.map(([path, rows]) => {
  const { classes, predict, predictProba } = require(path);
  return rows.map((row) => attempt(() => [predict(row), classes.map((label) => predictProba(row)[label])]));
})));
"""


@pytest.fixture
def node(tmp_path):
    if not shutil.which("node"):
        pytest.skip("node is not installed")

    def run(jobs):
        paths = [tmp_path / f"model{number}.js" for number in range(len(jobs))]
        for path, (model, _) in zip(paths, jobs, strict=True):
            path.write_text(model.export("javascript"), "ascii")
        given = [[str(path), rows] for path, (_, rows) in zip(paths, jobs, strict=True)]
        output = subprocess.check_output(
            ["node", "-e", NODE_PROGRAM],
            input=json.dumps(given, default=datetime.datetime.isoformat).encode(),
            env={**os.environ, "TZ": "Asia/Kolkata"},
        )
        return json.loads(output)

    return run
