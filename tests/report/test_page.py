"""report.html, read the way a browser would read it."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from sklearn.decomposition import PCA

from mapmath.report import colors, wording
from mapmath.report.kmeans import ShownMembers
from mapmath.report.page import render
from mapmath.report.projection import project

pytestmark = pytest.mark.filterwarnings("error")

# Worked on paper: means (20, 5, 7), standard deviations (10, 1, 0); only f0 tells clusters apart.
PAPER = np.array([[10, 4, 7], [10, 6, 7], [30, 4, 7], [30, 6, 7]], float)
PAPER_LABELS = np.array([0, 0, 1, 1])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.images, self._text, self._section = html, set(), {}, {}, "top"
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        if tag == "section":
            self._section = attrs["id"]
        if tag == "img":
            self.images[attrs["alt"]] = base64.b64decode(attrs["src"].split(",")[1]).decode()

    def handle_data(self, data):
        self._text.setdefault(self._section, []).append(data)

    def __getitem__(self, section):
        return " ".join(" ".join(self._text[section]).split())


def report(rows, labels, *, k=None, standardize=False, metric="euclidean", shown=None, **changes):
    """The page of a run that put `rows` in the clusters `labels`."""
    d, k = rows.shape[1], k or int(labels.max()) + 1
    offset, scale = np.zeros(d), np.ones(d)
    if standardize:
        offset, scale = rows.mean(0), np.where(rows.std(0) > 0, rows.std(0), 1)
    points = (rows - offset) / scale
    sizes, centers = np.bincount(labels, minlength=k), np.zeros((k, d))
    if metric == "cosine":
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    np.add.at(centers, labels, points)
    centers /= np.maximum(sizes, 1)[:, None]
    costs = np.square(points - centers[labels]).sum(1)
    if metric == "cosine":
        centers /= np.linalg.norm(centers, axis=1, keepdims=True)
        costs = 1 - (points * centers[labels]).sum(1)
    summary = {
        "input": "points.csv",
        "k": k,
        "rows": len(rows),
        "features": [f"f{j}" for j in range(d)],
        "named": True,
        "vector": False,
        "left_out": [],
        "weight": None,
        "metric": metric,
        "standardize": {"offset": list(offset), "scale": list(scale)} if standardize else None,
        "mean": points.mean(0).tolist(),
        "std": points.std(0).tolist(),
        "iterations": 1,
        "converged": True,
        "max_iter": 300,
        "tol": 1e-4,
        "seed": 0,
        "seeded": True,
        "sample": None,
        "inertia": float(costs.sum()),
        "sizes": sizes.tolist(),
        "cluster_inertia": np.bincount(labels, costs, k).tolist(),
        "history": [],
        "scores": None,
        "counters": {"bad_rows": 0},
    }
    centers = centers * scale + offset
    return Page(render(summary | changes, centers, rows[:shown], labels[:shown], ShownMembers()))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("standardize", [False, True])
def test_centres_are_given_in_deviations_and_in_the_datas_units(standardize):
    page = report(PAPER, PAPER_LABELS, standardize=standardize)
    assert (
        "f0 20 ± 10 −1.0 10 +1.0 30 f1 5 ± 1 0.0 5 0.0 5 f2 constant 7 ± 0 – 7 – 7"
        in page["features"]
    )
    assert "0 2 50.0% 50.0% f0 −1.0 1 2 50.0% 50.0% f0 +1.0" in page["sizes"]
    assert f"Variance explained {'50.0%' if standardize else '99.0%'}" in page["top"]


def test_components_are_those_of_the_space_that_was_clustered():
    rows, labels = noise(300, 3) * [1000, 1, 1], np.arange(300) % 2
    rows[:, 2] = rows[:, 1]
    assert "Component 1 · >99.9% of variance, mostly f0" in report(rows, labels)["clusters"]
    assert "Component 1 · 66." in report(rows, labels, standardize=True)["clusters"]


@pytest.mark.parametrize("shape", [(500, 4), (500, 60), (8, 300)])
def test_projection_agrees_with_scikit_learn_far_from_the_origin(shape):
    rows = noise(*shape) * 0.8 ** np.arange(shape[1])
    pca = PCA(2, svd_solver="full").fit(rows)
    view = project(rows + 1e10, rows[:3] + 1e10)
    np.testing.assert_allclose(abs(view.points), abs(pca.transform(rows)), atol=1e-4)
    np.testing.assert_allclose(view.centers, view.points[:3], atol=1e-9)
    shares = [component.share for component in view.components]
    np.testing.assert_allclose(shares, pca.explained_variance_ratio_, atol=1e-4)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_direction_that_all_rows_share_sets_no_cosine_cluster_apart(weight):
    rows = noise(400, 50)
    rows[:, 0] += 4
    page = report(rows, np.zeros(400, int), metric="cosine", weight=weight)
    assert "of the mean in every feature" in page["sizes"]


def test_columns_and_skipped_rows_are_accounted_for():
    left_out = [{"column": "id", "reason": "identifier"}, {"column": "", "reason": "text"}]
    page = report(PAPER, PAPER_LABELS, left_out=left_out, weight="w", counters={"bad_rows": 1200})
    assert "Used f0 f1 f2 Weight w Left out id identifier (unnamed) text" in page["columns"]
    assert "Skipped 1,200 unreadable rows. Each is in _rejected/" in page["top"]
    assert "_rejected" not in report(PAPER, PAPER_LABELS).html


def test_features_without_names_go_by_position():
    headless = report(PAPER, PAPER_LABELS, features=["2", "3", "4"], named=False)
    assert "column 2 −1.0" in headless["sizes"]
    assert "v[0]" not in report(PAPER, PAPER_LABELS, features=["v"], vector=True)["sizes"]


def test_a_run_that_was_cut_short_says_so():
    page = report(PAPER, PAPER_LABELS, converged=False, iterations=2, history=[9.0, 4.0])
    assert "--max-iter" in page["top"]
    assert "did not converge" in page["convergence"]
    assert "Inertia at each iteration" in page.images


def test_the_choice_of_k_is_explained():
    silhouettes = {1: float("nan"), 2: 0.8, 3: 0.25, 4: 0.5}
    scores = [{"k": k, "silhouette": s, "inertia": 8 / k} for k, s in silhouettes.items()]
    page = report(PAPER, PAPER_LABELS, scores=scores)
    assert "best silhouette, 0.800; next is k = 4, with 0.500." in page["choice"]
    assert "a larger one" not in page["choice"]
    assert {"Silhouette for each k", "Inertia for each k"} <= set(page.images)
    assert "next is" not in report(PAPER, PAPER_LABELS, scores=scores[1:2])["choice"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *((name, name) for name in ('"><script>x</script>', "$x_1$ $\\bad{", "_年龄 🐧 {{ 1 }}")),
        ("a\x00\n\u202e\udcffb", r"a\x00\n\u202e\udcffb"),
        pytest.param("a" * 9999 + "z", "a" * 32 + "…" + "a" * 30 + "z", id="long"),
    ],
)
def test_names_stay_text(name, shown):
    left_out = [{"column": name, "reason": "text"}]
    page = report(PAPER[:, :2], PAPER_LABELS, features=[name, "y"], input=name, left_out=left_out)
    for section in ("top", "clusters", "sizes", "features", "columns"):
        assert shown in page[section]
    assert "script" not in page.tags
    assert name == shown or name not in page.html


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize(
    ("rows", "k"),
    [
        pytest.param(np.ones((1, 3)), 1, id="one row"),
        pytest.param(np.zeros((5, 3)), 1, id="all zero"),
        pytest.param(np.full((7, 3), 1e10 + 0.1), 3, id="constant, with empty clusters"),
        pytest.param(noise(50, 3) + 1e10, 1, id="near 1e10"),
    ],
)
def test_degenerate_runs_make_a_clean_page(rows, k, d):
    page = report(rows[:, :d], np.zeros(len(rows), int), k=k, history=[0.0, 0.0])
    assert not re.search(r"\b(nan|inf)\b", page["clusters"] + page["sizes"] + page["features"])
    assert "of the mean in every feature" in page["sizes"]
    assert page["sizes"].count("empty") == k - 1
    for image in page.images.values():
        assert ElementTree.fromstring(image).tag.endswith("svg")


def test_many_clusters_are_cut_down_to_the_largest():
    labels = np.concatenate([np.arange(20_000), np.full(499, 12_345)])
    page = report(noise(len(labels), 3), labels, shown=5_000)
    assert "A sample of 5,000 of the 20,499 rows" in page["clusters"]
    assert "centres of the 1,000 largest" in page["clusters"]
    assert "The 20 largest of 20,000 clusters" in page["sizes"]
    assert "(standard deviations) 12345 500 " in page["sizes"]
    assert len(page.html) < 1_500_000


def test_many_features_are_cut_down_to_the_most_telling():
    rows, labels = noise(14, 262_144), np.arange(14) % 2
    rows[:, 200_000] = labels
    page = report(rows, labels)
    assert "20 most telling of 262,144" in page["features"]
    assert "σ 0 1 f200000 " in page["features"]
    assert "and 262,094 more" in page["columns"]
    assert len(page.html) < 100_000


def test_the_page_needs_nothing_else_and_ignores_matplotlibs_settings():
    plain = report(PAPER, PAPER_LABELS).html
    assert not re.search(r'https?:|<link|url\(|src="(?!data:)', plain)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = dict(matplotlib.rcParams.copy())
        assert report(PAPER, PAPER_LABELS).html == plain
        assert dict(matplotlib.rcParams.copy()) == before


def test_neighbours_get_different_colours():
    grid = np.array([(x, y) for x in range(10) for y in range(10)], float)
    assigned = colors.assign(100, np.arange(100), grid).reshape(10, 10)
    assert np.diff(assigned, axis=0).all()
    assert np.diff(assigned, axis=1).all()


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (-1234.56, 0, "−1,235"),
        (100, 0, "100"),
        (0.00012, 0, "0.00012"),
        (9.2773e13, 0, "9.277e+13"),
        (1e10 + 2.5, 1, "10,000,000,002.5"),
    ],
)
def test_numbers_keep_the_digits_that_matter(value, spread, text):
    assert wording.number(value, spread) == text
