"""A result is whole or absent, and only mapmath's own files are ever deleted."""

import itertools

import pytest

from mapmath.errors import InputError
from mapmath.io.output import open_output
from mapmath.spark.paths import Path
from support import snapshot


@pytest.fixture
def folder(spark, tmp_path):
    return Path.of(spark, str(tmp_path / "out"))


def produce(folder, files, overwrite=False):
    with open_output(folder, overwrite=overwrite) as output:
        for name, content in files.items():
            output.write(name, content)
        output.commit({})


OLD = {"a": b"old", "labels/part-0": b"old", "gone/part-0": b"old"}
NEW = {"a": b"new", "labels/part-1": b"new", "fresh/part-0": b"new"}


def test_overwrite_replaces_a_result_entirely(folder, tmp_path):
    produce(folder, OLD)
    with pytest.raises(InputError, match="overwrite=True"):
        produce(folder, NEW)
    produce(folder, NEW, overwrite=True)
    names = {str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*")}
    assert names == {*NEW, "labels", "fresh", "_summary.json", "_SUCCESS"}


@pytest.mark.parametrize("foreign", ["notes.txt", "labels/mine.csv", ".hidden", "sub/a"])
def test_a_folder_with_anything_else_in_it_is_never_overwritten(folder, write, tmp_path, foreign):
    produce(folder, OLD)
    write(f"out/{foreign}", "mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="did not write"):
        produce(folder, NEW, overwrite=True)
    assert snapshot(tmp_path) == before


def test_someone_elses_output_is_not_ours(folder, write):
    write("out/_SUCCESS", "")
    write("out/part-00000", "theirs")
    with pytest.raises(InputError, match="did not write"):
        produce(folder, NEW, overwrite=True)


def test_an_output_that_holds_an_input_or_lies_in_one(kmeans, mapmath, tmp_path):
    first = kmeans([1, 2], "-k 1")
    before = snapshot(first.out)
    (tmp_path / "link").symlink_to(first.out)
    for data, options in (first.out / "labels", "-k 1"), ([1], f"--centers {tmp_path / 'link'}"):
        assert (
            "holds the input"
            in kmeans(data, f"{options} --overwrite", out=first.out, status=2).stderr
        )
    assert "lies in the input" in kmeans(tmp_path, "-k 1", status=2).stderr
    assert "is a file" in kmeans([1], "-k 1", out=first.out / "centers.tsv", status=2).stderr
    assert snapshot(first.out) == before


def test_a_failed_overwrite_leaves_the_earlier_result(kmeans):
    first = kmeans([1, 2], "-k 1")
    before = snapshot(first.out)
    kmeans([1, 2], "-k 3 --overwrite", out=first.out, status=2)
    assert snapshot(first.out) == before


def test_a_second_run_is_refused_and_the_first_ends_well(folder, tmp_path, kmeans):
    with open_output(folder, overwrite=False) as first:
        first.write("a", b"first")
        for options in "-k 1", "-k 1 --overwrite --columns typo":
            assert "Another run" in kmeans([1], options, out=tmp_path / "out", status=2).stderr
        first.commit({})
    assert (tmp_path / "out" / "a").read_bytes() == b"first"


def test_a_dead_runs_claim_and_a_desktops_litter_are_no_obstacle(folder, write, tmp_path):
    write("out/_mapmath/run-dead/claim", "")
    write("out/.DS_Store", "before")
    with open_output(folder, overwrite=False) as output:
        write("out/_mapmath/.DS_Store", "during")
        output.write("a", b"new")
        output.commit({})
    produce(folder, NEW, overwrite=True)
    assert (tmp_path / "out" / "a").read_bytes() == b"new"


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("hard", [False, True], ids=["an error", "kill -9"])
def test_a_stop_at_any_step_loses_nothing(spark, tmp_path, monkeypatch, hard):
    """Renames are copy-then-delete here, as on an object store, and the run stops at each step."""
    write, delete = Path.write, Path.delete
    countdown = [-1]

    def step(action):
        def counted(*arguments):
            countdown[0] -= 1
            if countdown[0] == 0 or (hard and -1000 < countdown[0] < 0):  # the dead tidy nothing
                raise Killed
            action(*arguments)

        return counted

    def move(source, target):
        target.write(source.read())
        source.delete()

    for name, action in ("write", step(write)), ("delete", step(delete)), ("move", move):
        monkeypatch.setattr(Path, name, action)
    for stop in itertools.count(1):
        home, countdown[0] = tmp_path / str(stop), -1000
        produce(folder := Path.of(spark, str(home)), OLD)
        old, countdown[0] = snapshot(home), stop
        try:
            produce(folder, NEW, overwrite=True)
            break
        except Killed:
            countdown[0] = -1000
        for settled in False, True:
            visible = {k: v for k, v in snapshot(home).items() if not k.startswith("_mapmath")}
            whole = visible == old or (
                {*visible} == {*NEW, "_summary.json", "_SUCCESS"} and NEW.items() <= visible.items()
            )
            assert whole or (hard and not settled and "_SUCCESS" not in visible)
            with open_output(folder, overwrite=True):  # the next run, which then fails
                pass
    assert stop > 20
