"""Fresh rows raise no alarm at any size, and a real change does."""

import numpy as np
import pytest

from mapmath.data.encoding import Encoding
from mapmath.kmeans import profile
from mapmath.kmeans.drift import drift

NAMES = ["age", "income", "visits", "refunds"]


def summary(rng, rows, like=(), rise=1.0, column=1):
    x = np.column_stack(
        [
            rng.normal(40, 12, rows).round(),
            rng.lognormal(10, 0.6, rows),
            rng.poisson(3, rows),
            rng.pareto(2.5, rows) * (rng.random(rows) < 0.1),
        ]
    )
    x[:, column] *= rise
    found = profile.Profile(NAMES, Encoding(), profile._sums(x, Encoding()), x[:20_000], False)
    sizes = np.bincount(x[:, 0] > 45).tolist()
    return {"rows": rows, "sizes": sizes, "profile": found.to_summary(like)}


@pytest.mark.parametrize(
    ("trained", "new", "times"),
    [(500, 500, 200), (50_000, 500, 50), (500, 500_000, 3), (500_000, 5_000_000, 1)],
)
def test_alarms(trained, new, times):
    rng = np.random.default_rng(0)
    false_alarms = misses = 0
    for _ in range(times):
        model = summary(rng, trained)
        fresh = drift(model, summary(rng, new, model["profile"]))
        false_alarms += bool(fresh["drifted"] or fresh["drifted_clusters"])
        misses += drift(model, summary(rng, new, model["profile"], 1.3))["drifted"] != ["income"]
    assert false_alarms <= times // 100
    assert misses <= times // 50


def test_the_shift_is_in_training_deviations():
    rng = np.random.default_rng(0)
    model = summary(rng, 100_000)
    found = drift(model, summary(rng, 100_000, model["profile"], 1.3, column=0))
    assert [it["shift"] for it in found["features"]] == pytest.approx([1, 0, 0, 0], abs=0.02)
    assert found["share_change"] == pytest.approx([-0.34, 0.34], abs=0.02)


def test_float32_and_float64_of_the_same_values_do_not_differ():
    def profiled(x, like=()):
        found = profile.Profile(["a", "b"], Encoding(), profile._sums(x, Encoding()), x, True)
        return {"rows": len(x), "sizes": [len(x)], "profile": found.to_summary(like)}

    x = np.column_stack([np.resize([0.1, 0.3, 0.7, 0.9], 5000), np.full(5000, 0.7)])
    for first, second in (x, x.astype(np.float32)), (x.astype(np.float32), x):
        model = profiled(first)
        assert drift(model, profiled(second, model["profile"]))["drifted"] == []


@pytest.mark.parametrize(
    ("before", "after", "unseen", "drifted"),
    [
        ([50_000, 50_000], [45_500, 45_500], 9_000, True),
        ([90_000, 10_000], [99_000, 1_000], 0, True),
        ([90_000, 10_000], [89_000, 10_900], 100, False),
        ([475, *[1] * 25], [95_000, *[20] * 25], 4_500, False),  # rare values keep coming
    ],
)
def test_categories(before, after, unseen, drifted):
    def counted(counts, unseen):
        column = {"name": "plan", "counts": counts, "unseen": unseen}
        return {"sizes": [sum(counts) + unseen], "profile": [column]}

    assert drift(counted(before, 0), counted(after, unseen))["drifted"] == ["plan"] * drifted


@pytest.mark.parametrize("sentinel", [999, -999_999])
def test_a_few_wild_values_are_drift(sentinel):
    rng = np.random.default_rng(0)
    model = summary(rng, 1500)
    rise = np.where(np.arange(1500) < 22, sentinel / 40, 1)
    assert drift(model, summary(rng, 1500, model["profile"], rise, column=0))["drifted"] == ["age"]
