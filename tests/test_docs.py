"""The examples in the docs run as they are written."""

import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from mapmath.cli.app import app
from support import EXAMPLES, ROOT, Result

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_every_example(spark, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def here(code):  # the JVM has a working directory of its own
        return re.sub(r"(?<=[\s\"])(examples|out)/", rf"{tmp_path}/\1/", code)

    def run(command):
        done = CliRunner().invoke(app, shlex.split(here(command))[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout.replace(f"{tmp_path}/", "")

    names = {"spark": spark}
    for code in blocks("python"):
        exec(here(code), names)
    for command in "".join(blocks("sh")).replace("\\\n", "").splitlines():
        if command.startswith("mapmath "):
            run(command)
    (shown,) = blocks("console")
    command, printed = shown.removeprefix("$ ").split("\n", 1)
    assert run(command) == printed

    similar = [col for row, col in Result(tmp_path / "out" / "similar").cells if row == "tea"]
    assert similar == ["scones", "jam"]
    unseen = Result(tmp_path / "out" / "unseen").cells
    assert [item for user, item in unseen if user == "u2"] == ["jam"]
    assert Result(tmp_path / "out" / "segments").summary["k"] == 3
    assert Result(tmp_path / "out" / "april").summary["drift"]["drifted"] == ["income"]
    matched = Result(tmp_path / "out" / "matched").lines()[1:]
    assert [it[:7] for it in matched] == ["1001,S1", "1002,S3", "1003,S2", "1004,S1"]
    assert [it[0] for it in Result(tmp_path / "out" / "reviews").lines("kept")[1:]] == [*"2346"]
    assert Result(tmp_path / "out" / "two-hops").cells[0, 3] == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
