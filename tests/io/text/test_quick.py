"""Arrow's CSV reader gives what the general decoder gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.errors import InputError
from mapmath.io.text import quick
from parsing import read

SPELLINGS = [
    ["1", "950", "-7"],
    ["2.5", "0.125", "3", "1e-3"],
    ["52.520", "48.137"],
    ["2,5", "0,125", "3"],
    ["1,234", "5,678"],
    ["$9,000.00", "$5", "($1.50)"],
    ["1.234,50 €", "7 €"],
    ["5%", "12.5%"],
    ["True", "false"],
]


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(SPELLINGS), min_size=2, max_size=3))
    row = st.tuples(*(st.sampled_from([*kind, *kind, *kind, "", "NA"]) for kind in kinds))
    rows, sep = draw(st.lists(row, min_size=3, max_size=7)), draw(st.sampled_from(";\t|"))
    return [sep.join(it) for it in [["name", *"abc"[: len(kinds)]], *(("p", *it) for it in rows)]]


def outcome(lines, gaps):
    try:
        parsed = read(lines, gaps=gaps)
    except InputError:
        return "asks"
    return np.nan_to_num(parsed.values, nan=-1).tolist(), sorted(parsed.faults)


@settings(max_examples=300)
@pytest.mark.slow
@given(tables(), st.booleans())
def test_gaps_flaws_and_adorned_numbers(lines, gaps):
    found = outcome(lines, gaps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quick, "_MOST_COLUMNS", 0)
        assert found == outcome(lines, gaps)
