"""The README, the docs and the notebooks say what the code does."""

import inspect
import re
import shlex
import shutil
from annotationlib import Format
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import dgp
from dgp.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "experiments" / "data", "experiments/data")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for line in re.findall(r"^dgp (.*)", code, re.MULTILINE) if language == "sh" else []:
            assert main(shlex.split(line, comments=True)) == 0, line
    prose = re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE)
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", prose):
        assert (target := page.parent / file if file else page).exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_notebooks_run_and_are_stored_with_their_pictures(path, tmp_path, request, monkeypatch):
    def count_pictures(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum(any(kind.startswith("image/") for kind in output.get("data", {})) for output in outputs)

    notebook = nbformat.read(path, 4)
    if any("DGP_DATA" in cell.source for cell in notebook.cells):
        monkeypatch.setenv("DGP_DATA", str(request.getfixturevalue("shared_data").resolve()))
    stored = count_pictures(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert count_pictures(notebook) == stored > 0


@pytest.mark.parametrize("name", dgp.__all__)
def test_every_public_name_has_a_docstring_that_names_its_parameters(name):
    thing = getattr(dgp, name)
    members = vars(thing).items() if inspect.isclass(thing) else []
    public = [
        member for key, member in members if not key.startswith(("_", "set_")) and hasattr(member, "__get__")
    ]
    assert all(part.__doc__ for part in [thing, *public])
    is_made_by_dgp = name in ("Model", "CompactGraph", "DecisionGraph")
    for part in filter(callable, public if is_made_by_dgp else [thing, *public]):
        parameters = inspect.signature(part, annotation_format=Format.STRING).parameters
        assert parameters.keys() - {"self"} <= set(re.findall(r"\w+", part.__doc__)), part
