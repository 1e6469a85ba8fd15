"""The examples in the README, the manual and the notebook run as written."""

import pathlib
import re

import matplotlib
import nbformat
import pytest

ROOT = pathlib.Path(__file__).parent.parent
EXAMPLES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


def execute(blocks):
    names = {"__name__": __name__}
    exec("\n".join(blocks), names)
    return names


@pytest.mark.parametrize("page", EXAMPLES)
def test_page(page):
    assert "ec" in execute(EXAMPLES[page])


def test_notebook():
    matplotlib.use("agg")
    cells = nbformat.read(ROOT / "notebooks/quick_start.ipynb", as_version=4).cells
    names = execute(cell.source for cell in cells if cell.cell_type == "code")
    assert names["result"].hit
    assert names["loss"](names["trained"]) < 0.01
