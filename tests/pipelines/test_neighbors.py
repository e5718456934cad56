"""mapmath nearest and mapmath dedup, from files to files."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import brute_force
from support import blobs

POSTS = [
    "post_id;seen;body",
    'a;2024-01-01;"<b>Green; tea</b>"',
    "b;;black coffee",
    'c;2024-01-01T00:30:00+01:00;"<b>GREEN;   tea</b>"',
    "d;2024-03-01 10:00:00;Black coffee!",
    "e;2024-01-01; ",
]


def read_parts(folder, **options):
    return pd.concat(pd.read_csv(it, **options) for it in sorted(folder.glob("part-*")))


def test_two_lists_of_names(mapmath, write):
    ours, theirs = ["Acme, Inc.", "Zoë Ltd", "qqq"], ["ZOE\u0308 LTD", "Acme Inc", "Acme Inc"]
    a = write("a.csv", ["name,amount", *(f'"{it}",1' for it in ours)])
    b = write(
        "b.jsonl", [json.dumps({"id": f"{10 - i}", "firm": it}) for i, it in enumerate(theirs)]
    )
    done = mapmath("nearest", a, options=f"--in {b} --text name --in-text firm")
    x = brute_force.tfidf(ours + theirs).toarray()
    found = read_parts(done.out)
    assert found[["key", "neighbor", "rank"]].values.tolist() == [[1, 8, 1], [1, 9, 2], [2, 10, 1]]
    assert found.score.tolist() == pytest.approx([x[0] @ x[4], x[0] @ x[4], 1])
    assert "No neighbour for 1 row" in done.stdout


def test_features_meet_by_name_and_bad_rows_keep_their_numbers(mapmath, write):
    a, b = (
        write("a.csv", ["x,y", "oops,1", "1,0", "0,0"]),
        write("b.csv", ["y,z,x", "1,9,0", "0,9,2"]),
    )
    assert "line 2" in mapmath("nearest", a, options=f"--in {b}", status=2).stderr
    done = mapmath("nearest", a, options=f"--in {b} --max-bad-rows 1")
    assert done.lines() == ["key,neighbor,rank,score", "2,2,1,1", "2,1,2,0"]
    assert (done.summary["empty_rows"], len(done.lines("_rejected"))) == (1, 1)
    c = write("c.csv", ["v", '"[1, 2, 3]"'])
    assert "has 2 features" in mapmath("nearest", a, options=f"--in {c}", status=2).stderr


def test_repeated_keys_are_rows_of_their_own(mapmath, tmp_path):
    pd.DataFrame({"id": [7, 7, 3], "v": [[0.0], [1.0], [3.0]]}).to_parquet(
        path := tmp_path / "t.parquet"
    )
    done = mapmath("nearest", path, options="-n 1 --metric euclidean")
    found = pd.read_parquet(done.out)
    assert found.values.tolist() == [[7, 7, 1, 1], [7, 7, 1, 1], [3, 7, 1, 2]]


def test_dedup_keeps_the_dialect_and_reports(mapmath, write):
    done = mapmath("dedup", write("posts.csv", POSTS), options="--text body --threshold 0.7")
    score = done.lines("labels")[4].rpartition(";")[2]
    added = [";duplicate_of;score", ";;", ";;", ";a;1", f";b;{score}", ";;"]
    assert done.lines("labels") == [*map(str.__add__, POSTS, added)]
    stricter = {it["threshold"]: it["duplicates"] for it in done.summary["stricter"]}
    assert stricter == {t: 1 + (float(score) >= t) for t in np.arange(72, 101, 2) / 100}
    assert (done.summary["rows"], done.summary["duplicates"]) == (5, 2)
    page = (done.out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Green; tea" in page
    assert "<b>Green" not in page


def test_later_times_are_preferred_and_drop_leaves_the_rest_unchanged(mapmath, write):
    path, options = write("posts.csv", POSTS), "--text body --threshold 0.7 --drop --no-report"
    done = mapmath("dedup", path, options=f"{options} --prefer seen")
    assert done.lines("kept") == [POSTS[i] for i in (0, 1, 4, 5)]
    assert (
        "neither a number nor a time"
        in mapmath("dedup", path, options=f"{options} --prefer post_id", status=2).stderr
    )


def test_dedup_of_json_lines_parquet_and_libsvm(mapmath, write, tmp_path):
    table = pd.DataFrame({"id": ['"1"', "2"], "q": [None, 1.0], "x": [1.0, 1.5], "y": [0.0, 0.0]})
    table.to_json(lines := tmp_path / "t.jsonl", orient="records", lines=True)
    table.to_parquet(parquet := tmp_path / "t.parquet")
    options = "--metric euclidean --threshold 0.5"
    done = mapmath("dedup", lines, options=f"{options} --ignore q --no-report")
    assert [json.loads(it)["duplicate_of"] for it in done.lines("labels")] == [None, '"1"']
    done = mapmath("dedup", parquet, options=f"{options} --prefer q")
    marked = table.assign(duplicate_of=["2", None], score=[0.5, None])
    pd.testing.assert_frame_equal(pd.read_parquet(done.out / "labels"), marked)
    libsvm = write("t.libsvm", ["1 1:1", "0 9:1", "1 1:2"])
    done = mapmath("dedup", libsvm, options="--metric dot --threshold 1 --no-report")
    assert done.lines("labels") == ["row\tduplicate_of\tscore", "1\t\t", "2\t\t", "3\t1\t2"]


def test_the_recall_is_reached_and_the_scores_are_exact(mapmath, tmp_path):
    x = blobs(12_000, 30, 8, spread=2) + 1e6
    np.save(path := tmp_path / "x.npy", x)
    done = mapmath("nearest", path, options="--metric euclidean --recall 0.9")
    found, probing = pd.read_parquet(done.out), done.summary["probing"]
    i, j = found.key.to_numpy() - 1, found.neighbor.to_numpy() - 1
    recall = (KDTree(x).query(x, 11)[1][i, 1:] == j[:, None]).sum() / (10 * len(x))
    assert 0.9 <= recall < 0.99
    assert done.summary["recall"] == pytest.approx(recall, abs=0.02)
    assert probing["probes"] < probing["clusters"] / 10
    np.testing.assert_allclose(found.score, np.linalg.norm(x[i] - x[j], axis=1))


def test_a_lone_column_of_text_is_never_split(mapmath, write):
    names = ["Smith, John", "Jones, John", "Brown, Ann Marie", "smith, john"]
    options = "--threshold 0.9 --no-report --drop --text"
    done = mapmath("dedup", write("a.csv", ["name", *names]), options=f"{options} name")
    assert done.lines("kept") == ["name", *names[:3]]
    lines = write("b.txt", ["to be", "to go", "#one, two", "To be"])
    assert "--no-header" in mapmath("dedup", lines, options=f"{options} 1", status=2).stderr
    done = mapmath("dedup", lines, options=f"{options} 1 --no-header")
    assert done.lines("kept") == ["to be", "to go", "#one, two"]


def test_lines_that_all_have_a_comma_are_a_question(mapmath, write):
    path, options = write("t.txt", ["Smith, John", "Smith, Mary"]), "--text 1 --no-header"
    assert "--sep tab for whole lines" in mapmath("nearest", path, options=options, status=2).stderr
    assert (
        read_parts(mapmath("nearest", path, options=f"{options} --sep tab").out).score.max() < 0.9
    )


def test_json_with_a_late_score_half_an_emoji_and_nanoseconds(mapmath, write):
    lines = [f'{{"t": "nice \\ud83d", "at": {1700000000000000001 + i}}}' for i in range(1100)]
    path = write("t.jsonl", [*lines, '{"t": "other", "at": 0, "score": 55}'])
    done = mapmath("dedup", path, options="--text t --threshold 1 --prefer at --no-report")
    first, *_, last = map(json.loads, done.lines("labels"))
    assert (first["duplicate_of"], first["score_2"], last["score"]) == (1100, 1, 55)


def test_libsvm_files_need_not_show_the_same_features(mapmath, write):
    a, b = write("a.svm", ["1 1:1 2:1", "0 3:1"]), write("b.svm", ["1 0:1 9:1", "0 3:1 4:1"])
    assert read_parts(mapmath("nearest", a, options=f"--in {b}").out).values[:, :2].tolist() == [
        [2, 2]
    ]
