"""Run the manual. Each page's sh and python blocks run in order, in a folder with the fixtures."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import arpa_io
import rerank

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# One process runs the page, so that a block can use the names that earlier ones made.
RUNNER = """
import subprocess, sys
sys.path.insert(0, "")
names = {"__name__": "__main__"}
for language, code in zip(sys.argv[1::2], sys.argv[2::2]):
    if language == "sh":
        subprocess.run(["bash", "-eo", "pipefail", "-c", code], check=True)
    else:
        exec(code, names)
"""


def examples(page):
    """The language and code of each block that is to be run."""
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```$", page.read_text("utf-8"))


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, fixtures, tmp_path):
    text, blocks = page.read_text("utf-8"), examples(page)
    shutil.copytree(fixtures, tmp_path / "fixtures")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-c", RUNNER, *(part for block in blocks for part in block)],
        cwd=tmp_path,
        # Some commands wrap their output to the width of the terminal.
        env=os.environ | {"PATH": path, "COLUMNS": "100"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    # A text block straight after an example is what that example prints.
    for shown in re.findall(
        r"(?ms)^```(?:sh|python)\n(?:(?!```).)*```\n\n```text\n(.*?)^```$", text
    ):
        for line in shown.splitlines():
            assert line.removesuffix("...").strip() in result.stdout + result.stderr


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme, *manual = PAGES
    assert [page for page in manual if f"(docs/{page.name})" not in readme.read_text("utf-8")] == []


@pytest.mark.parametrize("package", [arpa_io, rerank])
def test_every_public_name_imports_and_is_in_the_reference(package):
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in package.__all__ if not re.search(rf"`{name}\b", reference)] == []
    assert all(getattr(package, name).__doc__ for name in package.__all__)
