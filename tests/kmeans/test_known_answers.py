import json

import numpy as np
import pytest
from sklearn.cluster import KMeans

from support import EXAMPLES, blobs, squared_distances, table


def test_one_step_on_the_classic_example(kmeans):
    done = kmeans(EXAMPLES / "points.tsv", f"--centers {EXAMPLES / 'centers.tsv'} --max-iter 1")
    expected = [[0.3, 0.2, 0.4], [5.0, 5.2, 5.4], [10.3, 10.4, 10.5]]
    np.testing.assert_allclose(done.centers, expected, rtol=1e-15)
    assert done.summary["sizes"] == [4, 3, 3]
    assert done.summary["features"] == ["1", "2", "3"]
    assert {"read", "init", "iterate", "write"} <= set(done.summary["seconds"])
    assert (done.out / "_SUCCESS").exists()


def test_every_k_of_six_points(kmeans):
    done = kmeans([0, 1, 10, 11, 20, 21], "-k 1..6 --seed 3")
    inertias = [score["inertia"] for score in done.summary["scores"]]
    assert inertias == pytest.approx([401.5, 101.5, 1.5, 1, 0.5, 0], abs=1e-12)
    assert done.summary["k"] == 3


def test_duplicates_make_k_distinct_centres(kmeans):
    done = kmeans([0, 1, 2, 3, 4] * 2, "-k 5 --seed 11")
    assert done.centers.ravel().tolist() == [0, 1, 2, 3, 4]
    assert done.summary["inertia"] == 0


@pytest.mark.parametrize("given", [False, True])
def test_too_few_distinct_points(kmeans, write, given):
    start = f"--centers {write('centers', [1, 2, 3])}" if given else "-k 3"
    done = kmeans([1, 1, 1, 2], start, status=2)
    assert "2 distinct points" in done.stderr
    assert not done.out.exists()


def test_given_centres_keep_their_order(kmeans, write):
    done = kmeans([0, 1, 10, 11], f"--centers {write('centers', [11, 0])}")
    assert done.centers.ravel().tolist() == [10.5, 0.5]


def test_labels_and_inertia_are_to_the_written_centres(kmeans, write):
    done = kmeans([0, 1, 10, 11], f"--centers {write('centers', [0, 1])} --max-iter 1")
    assert done.centers.ravel() == pytest.approx([0, 22 / 3])
    assert done.labels[:, 0].tolist() == [0, 0, 1, 1]
    assert done.summary["inertia"] == pytest.approx(194 / 9)
    assert done.summary["converged"] is False
    assert "Stopped at --max-iter" in done.stdout
    assert "iteration 1: inertia 181" in done.stderr


def test_an_empty_cluster_takes_the_farthest_point(kmeans, write):
    done = kmeans([100, 101, 110, 111], f"--centers {write('centers', [100, 110, 1000])}")
    assert all(done.summary["sizes"])
    assert done.summary["inertia"] == 0.5


def test_many_empty_clusters_among_duplicates(kmeans, write):
    centers = write("centers", [0, 500, 600, 700])
    done = kmeans([0] * 200 + [5] * 200 + [9] * 200 + [7], f"--centers {centers} --tol 0")
    assert sorted(done.centers.ravel()) == [0, 5, 7, 9]


def test_weights_count_in_seeding(kmeans):
    rows = [f"{x},1e8" for x in (1, 1, 5, 5)] + ["100,1e-8"] * 2
    done = kmeans(rows, "-k 2 --weight 2")
    assert done.centers.ravel() == pytest.approx([1, 5], abs=1e-9)


def test_far_from_the_origin(kmeans):
    done = kmeans([10**10 + x for x in (0, 1, 10, 11)], "-k 2")
    assert (done.centers.ravel() - 1e10).tolist() == [0.5, 10.5]
    assert done.summary["inertia"] == 1


def test_near_and_far_at_once(kmeans):
    done = kmeans([base + x for base in (0, 10**10) for x in (0, 1, 10, 11)], "-k 4")
    assert done.summary["inertia"] == 2


def test_a_wide_cluster_does_not_stop_small_ones(kmeans, write):
    done = kmeans([0, 1, 10, 11, 99000, 101000], f"--centers {write('centers', [0, 1, 100000])}")
    assert done.centers.ravel().tolist() == [0.5, 10.5, 100000]


def test_more_partitions_than_rows(kmeans):
    done = kmeans([0, 1, 10, 11], "-k 2 --partitions 8")
    assert done.centers.ravel().tolist() == [0.5, 10.5]
    assert done.labels[:, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.slow
def test_partitions_do_not_change_a_sampled_result(kmeans, write):
    points = write("wide.tsv", table(blobs(30_000, 6, 200, spread=9).round(1)))
    first, *others = (kmeans(points, f"-k 4 --no-labels --partitions {n}") for n in (1, 2, 7))
    for other in others:
        np.testing.assert_allclose(other.centers, first.centers, rtol=0, atol=1e-11)
        assert other.summary["sizes"] == first.summary["sizes"]


def test_twenty_far_points_among_two_million_get_a_centre(kmeans, spark, tmp_path):
    far = "randn(1) + if(id % 100001 = 777, 1000, 0) as x"
    spark.range(2_000_020).selectExpr(far).write.parquet(str(tmp_path / "points"))
    done = kmeans(tmp_path / "points", "-k 2 --no-labels")
    assert done.summary["sizes"] == [2_000_000, 20]


@pytest.mark.parametrize("missing", ["NaN", "n/a", "?", "inf", "oops"])
def test_a_bad_value_names_its_line(kmeans, missing):
    done = kmeans([0, 1, missing, 10], "-k 2", status=2)
    assert "points.txt, line 3" in done.stderr
    assert missing in done.stderr
    assert "--max-bad-rows 1" in done.stderr


def test_bad_rows_within_the_allowance_are_set_aside(kmeans):
    done = kmeans([0, 1, "NaN", 10, "4 5,6"], "-k 2 --max-bad-rows 40%")
    assert (done.summary["rows"], done.summary["counters"]["bad_rows"]) == (3, 2)
    rejected = [*map(json.loads, done.lines("_rejected"))]
    assert [(row["line"], row["text"]) for row in rejected] == [(3, "NaN"), (5, "4 5,6")]
    assert rejected[0]["file"].endswith("points.txt")
    assert "2 fields, not 1" in rejected[1]["reason"]


def test_headers_and_identifiers_in_a_folder(kmeans, write):
    write("parts/part-10.csv", ["id,x", "3,10", "4,11"])
    done = kmeans(write("parts/part-2.csv", ["id,x", "1000,0", "2,1"]).parent, "-k 2")
    assert done.summary["features"] == ["x"]
    assert done.lines("labels") == [
        *("id,x,cluster,distance", "1000,0,0,0.5", "2,1,0,0.5"),
        *("id,x,cluster,distance", "3,10,1,0.5", "4,11,1,0.5"),
    ]
    assert "Left out: id (identifier)" in done.stdout


def test_lloyd_from_given_centres_is_scikit_learns(kmeans, write):
    points = blobs(3000, 8, 5, spread=4)
    centers = write("centers", table(points[:8]))
    done = kmeans(table(points), f"--centers {centers} --tol 0 --partitions 3")
    oracle = KMeans(8, init=points[:8], n_init=1, tol=0).fit(points)
    np.testing.assert_allclose(done.centers, oracle.cluster_centers_, atol=1e-10)
    assert done.summary["inertia"] == pytest.approx(oracle.inertia_, rel=1e-12)
    assert done.labels[:, 0].tolist() == oracle.labels_.tolist()
    nearest = np.sqrt(squared_distances(points, done.centers).min(axis=1))
    np.testing.assert_allclose(done.labels[:, 1], nearest, rtol=1e-12)
