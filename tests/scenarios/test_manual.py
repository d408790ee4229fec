"""The manual's programs build and run, and its links lead somewhere."""

import re

import pytest

from toolkit import ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = [
    pytest.param(language, code, id=f"{page.name}-{index}")
    for page in PAGES
    for index, (language, code) in enumerate(re.findall(r"^```(c|cpp)\n(.*?)^```", page.read_text(), re.M | re.S))
    if "int main(" in code
]


@pytest.mark.parametrize("language,code", PROGRAMS)
def test_program_runs(toolkit, write, tmp_path, language, code):
    source = write(f"main.{language}", code)
    compiler = {"c": "gcc", "cpp": "oxsycl-c++"}[language]
    run(toolkit.build(compiler, [source], tmp_path / "main", ["-Wall", "-Werror"]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\(([^):#]+)[)#]", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
