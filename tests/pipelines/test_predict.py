"""predict finds the model's own features, or says why not."""

import pytest


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (["x,y", "1,2"], ["y,box", '2,"[1, 2]"'], "no column 'x'"),
        (["v", '"[1, 2]"', '"[1, 2]"'], ["age,n", "1,2"], "no column 'v'"),
        (["1.5,2"], ["id,x", "1,2"], "The model has 2 features"),
        (["x\ty", "1.050\t2,5", "950\t1,5"], ["x\ty", "15.400\t12"], "--decimal ,"),
        (["1.5,2,0"], ["7 1:5 2:3"], "--index-base 0"),
    ],
)
def test_no_other_column_or_reading_is_guessed(kmeans, mapmath, write, training, new, message):
    model = kmeans(training, "-k 1").out
    assert message in mapmath("predict", model, write("new", new), status=2).stderr


def test_libsvm_that_counts_from_0(kmeans, mapmath, write):
    model, new = kmeans(["0,5,3"], "-k 1").out, write("new", ["7 1:5 2:3"])
    assert mapmath("predict", model, new, options="--index-base 0").summary["inertia"] == 0
