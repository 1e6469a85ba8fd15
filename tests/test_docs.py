"""The examples in the README, the manual and the notebook run as written."""

import pathlib
import re

import matplotlib
import nbformat
import pytest

matplotlib.use("agg")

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


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.long] * (page != "README.md")) for page in EXAMPLES],
)
def test_page(page):
    assert "ec" in execute(EXAMPLES[page])


def notebook(name):
    cells = nbformat.read(ROOT / "notebooks" / name, as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


@pytest.mark.long
def test_quick_start():
    names = execute(notebook("quick_start.ipynb"))
    assert names["result"].hit
    assert names["loss"](names["trained"]) < 0.01


@pytest.mark.long
def test_the_theory_notebook_reports_what_it_measures():
    verdicts = execute(notebook("theory.ipynb"))["verdicts"]
    explained = {
        "best rate times n on LeadingOnes",
        "iterations / n^2 at 1.6/n",
        "exponent of absorption",
    }
    assert {claim for claim, agrees in verdicts.items() if not agrees} <= explained
    assert len(verdicts) == 14


def test_cartpole_with_a_checkpoint_takes_at_most_ten_lines():
    example = EXAMPLES["neuroevolution.md"][0]
    names = execute([example])
    assert len(example.splitlines()) <= 10
    assert names["task"].test(names["weights"], key=1) >= 475


@pytest.mark.long
def test_the_neuroevolution_notebook_learns():
    names = execute(notebook("neuroevolution.ipynb"))
    assert min(curve.max() for *_, curve in names["curves"].values()) >= 0.95
    assert names["task"].test(names["weights"]) >= -200


@pytest.mark.long
def test_a_comparison_takes_at_most_ten_lines():
    cells = notebook("compare.ipynb")
    names = execute(cells)
    assert sum(bool(line) for cell in cells for line in cell.splitlines()) <= 10
    assert (names["study"].hit.shape, len(names["ax"].get_lines())) == ((2, 3, 30), 6)
