"""Text tables as people save them, at the parser's level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapmath.errors import InputError, LimitError
from mapmath.io.table.columns import Column
from mapmath.io.table.features import why_left_out
from parsing import asks, parse, read

VALUES = [[1.5, 2000.25], [-2.5, 3], [4, 5]]
WITH_HEADER = {
    "commas": "x,y\n1.5,2000.25\n-2.5,3\n4,5\n",
    "tabs and CRLF": "x\ty\r\n1.5\t2000.25\r\n-2.5\t3\r\n4\t5",
    "old Mac line ends": "x,y\r1.5,2000.25\r-2.5,3\r4,5\r",
    "pipes": "x|y\n1.5|2000.25\n-2.5|3\n4|5\n",
    "a BOM": "\ufeffx,y\n1.5,2000.25\n-2.5,3\n4,5\n",
    "decimal commas": "x;y\n1,5;2000,25\n-2,5;3\n4;5\n",
    "quoted decimal commas": 'x,y\n"1,5","2000,25"\n"-2,5",3\n4,5\n',
    "thousands commas": 'x,y\n1.5,"2,000.25"\n-2.5,3\n4,5\n',
    "thousands points": "x;y\n1,5;2.000,25\n-2,5;3\n4;5\n",
    "no-break thousands": "x;y\n1,5;2\u00a0000,25\n-2,5;3\n4;5\n",
    "all quoted": '"x","y"\n"1.5","2000.25"\n"-2.5","3"\n"4","5"\n',
    "padding": 'x , y, note\n 1.5 , 2000.25, "a, b"\n-2.5,  3, c\n4, 5 , d\n',
    "aligned blanks": "   x        y\n 1.5  2000.25\n-2.5        3 \n   4\t     5\n",
    "a title": "Sales, by shop\n\nx,y\n1.5,2000.25\n-2.5,3\n4,5\n",
    "a padded title": "Report,,\n,,\nname,x,y\na,1.5,2000.25\nb,-2.5,3\nc,4,5\n",
    "a title over blanks": "Sales in 2024\nx y\n1.5 2000.25\n-2.5 3\n4 5\n",
    "group names": "Details,Values,\nname,x,y\na,1.5,2000.25\nb,-2.5,3\nc,4,5\n",
    "Excel's sep line": "sep=;\nx;y\n1.5;2000.25\n-2.5;3\n4;5\n",
    "comments and gaps": "# made, by us\nx,y\n\n1.5,2000.25\n  \n#9,9\n-2.5,3\n4,5\n,\n,\n",
    "trailing separators": "x,y,\n1.5,2000.25,\n-2.5,3,\n4,5,\n",
    "some trailing separators": "x,y\n1.5,2000.25,\n-2.5,3,,\n4,5,\n",
    "R's write.csv": '"","x","y"\n"1",1.5,2000.25\n"2",-2.5,3\n"3",4,5\n',
    "R's write.table": '"x" "y"\n"7" 1.5 2000.25\n"a b" -2.5 3\n"3" 4 5\n',
    "pandas' index": "\tx\ty\n0\t1.5\t2000.25\n1\t-2.5\t3\n2\t4\t5\n",
    "text with marks": 'x,note,y\n1.5,"a ""b"", c",2000.25\n-2.5,5" disk;,3\n4,,5\n',
    "text with blanks": "road\tx\ty\nRoute 66\t1.5\t2000.25\nRoute 7\t-2.5\t3\nA 1\t4\t5\n",
    "other spellings": "x,y\n+1.5,2.00025D+03\n−2.5,3.\n4e0,.5E1\n",
    "a list in a field": "x,y,tags\n1.5,2000.25,red;3\n-2.5,3,blue;7\n4,5,green;9\n",
    "a column named #": "#,x,y\n1,1.5,2000.25\n2,-2.5,3\n3,4,5\n",
    "an unnamed column": "x,,y\n1.5,1,2000.25\n-2.5,2,3\n4,3,5\n",
    "joined parts": "x,y\n1.5,2000.25\nx,y\n-2.5,3\n4,5\n",
}
WITHOUT_HEADER = {
    "blanks": "1.5 2000.25\n-2.5 3\n4 5\n",
    "blanks and decimal commas": "1,5 2000,25\n-2,5 3\n4 5\n",
    "a blank and a tab": "1.5 2000.25\n-2.5\t3\n4 \t5\n",
    "doubled tabs": "1.5\t\t2000.25\n-2.5\t3\n4\t5\n",
    "always doubled tabs": "1.5\t\t2000.25\n-2.5\t\t3\n4\t\t\t5\n",
    "Hadoop's trailing tab": "1.5, 2000.25\t\n-2.5, 3\t\n4, 5\t\n",
    "a list in a field": "1.5,2000.25,red|3\n-2.5,3,blue|7\n4,5,green|9\n",
    "a label last": "1.5,2000.25,Iris setosa\n-2.5,3,b\n4,5,c\n\n",
    "a label that is missing": "1.5,2000.25,NA\n-2.5,3,b\n4,5,c\n",
}


@pytest.mark.parametrize("form", WITH_HEADER)
def test_a_table_with_a_header(form):
    assert parse(WITH_HEADER[form]) == (["x", "y"], VALUES, {})


@pytest.mark.parametrize("form", WITHOUT_HEADER)
def test_a_table_without_a_header(form):
    assert parse(WITHOUT_HEADER[form]) == (["1", "2"], VALUES, {})


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("NA,2\n3,4\n5,6\n", 1, "'NA' in column '1' is a missing value"),
        ("x,y\n1,?\n3,NULL\n5,6\n", 2, "missing value"),
        ("x\ty\tz\n1\t\t2\n3\t4\t5\n6\t7\t8\n", 2, "'' in column 'y' is a missing value"),
        ("1,2\n3,4,5\n6,7\n", 2, "3 fields, not 2"),
        ("1,2,3\n4,5\n6,7\n", 1, "3 fields, not 2"),
        ("x;y\n(1,5);2\n(3);4\n", 2, "'(1,5)' in column 'x' is not a number"),
        ("x,y\n1,2\n#DIV/0!,4\n", 3, "'#DIV/0!'"),
        ("x,y\n1,2\n1e999,4\n", 3, "infinite"),
        ("x,y\n1,2\n1+2j,4\n", 3, "complex"),
        ("x,y\nm,kg\n1,2\n3,4\n", 2, "'m' in column 'x'"),
        ("x;y\n1 234;2\n5 678;4\n", 2, "'1 234'"),
        ("x,y\n\nn.d.,7\n1,2\n3,4\n", 3, "'n.d.' in column 'x'"),
        ("0\n1\n2,5\n10\n", 3, "2 fields, not 1"),
    ],
)
def test_a_flaw_is_reported_at_its_line(text, line, reason):
    assert reason in parse(text)[2][line]


@pytest.mark.parametrize(
    ("tail", "message"),
    [("1.5;2.5\n1,5;2\n", "line 4: '1,5'"), ("1,234;2\n", "--decimal"), ("n/a;1\n", "missing")],
)
def test_what_the_head_did_not_show_is_never_guessed(tail, message):
    asks("x;y\n1;2\n", message, tail)


@pytest.mark.parametrize(
    ("text", "remedy", "options", "values"),
    [
        ("0,1,2\n5,6,7\n", "--header or --no-header", {"header": True}, [[5, 6, 7]]),
        ("0,1,2\n5,6,7\n", "--header or --no-header", {"header": False}, [[0, 1, 2], [5, 6, 7]]),
        ("1.5,None\n3,4\n5,6\n", "both text and numbers", {"header": True}, [[3, 4], [5, 6]]),
        (
            "ca. 1,2,9\n3.5,4,5\n6,7,8\n",
            "both text and numbers",
            {"header": True},
            [[3.5, 4, 5], [6, 7, 8]],
        ),
        ("land,2019,2020\nFR,1,2\nDE,3,4\n", "years", {"header": True}, [[1, 2], [3, 4]]),
        ("x;y\n1,234;5\n", "--decimal", {"decimal": ","}, [[1.234, 5]]),
        ("x;y\n1,234;5\n", "--decimal", {"decimal": "."}, [[1234, 5]]),
        ("x\n1,5\n2,5\n", "--decimal", {"decimal": ","}, [[1.5], [2.5]]),
        ("größe,y\n1,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [[1, 2]]),
    ],
)
def test_an_ambiguous_head_asks_and_the_answer_settles_it(text, remedy, options, values):
    asks(text, remedy)
    assert parse(text, **options)[1] == values


def test_pandas_default_names_beside_its_index():
    assert parse(",0,1\n0,5,6\n1,7,8\n")[:2] == (["0", "1"], [[5, 6], [7, 8]])


def test_too_many_columns():
    with pytest.raises(LimitError, match="1,048,577 columns"):
        parse("1," * 2**20 + "1")


@pytest.mark.parametrize(
    "name", ["", "Id", "CustomerID", "user_id", "userId", "Row ID", "Unnamed: 0", "index"]
)
def test_identifiers(name):
    assert why_left_out(Column(name, "integer")) == "identifier"


@pytest.mark.parametrize(
    "name", ["citric acid", "PAID", "grid", "id_count", "distance", "price index"]
)
def test_not_identifiers(name):
    assert why_left_out(Column(name, "integer")) is None


@given(
    st.lists(
        st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=8
    ),
    st.sampled_from([",", ";", "\t", " ", "   "]),
    st.booleans(),
)
def test_every_float_is_read_to_the_last_bit(rows, sep, flawed):
    text = "".join(sep.join(map(repr, row)) + "\n" for row in rows)
    _, values, found = parse(text, "oops\n" * flawed)
    np.testing.assert_array_equal(values, rows)
    assert list(found) == [len(rows) + 1] * flawed


@pytest.mark.parametrize("header", ["n,2019,2020", "0,1,target", "n,1,2"])
def test_numbers_among_the_names(header):
    assert parse(f"{header}\n7,8,9\n6,5,4\n", columns=["1..3"])[0] == header.split(",")


def test_a_header_that_is_forced_must_fit():
    with pytest.raises(InputError, match="the header has 4 names"):
        parse("x,y,id,note\n1,2,100\n4,5,200\n", header=True)


def test_three_years_in_a_row_are_a_header_unless_years_follow():
    assert read(["land,2019,2020,2021", "FR,1,2,3", "DE,3,4,5"]).names == ["2019", "2020", "2021"]
    asks(["ann,2019,2020,2021", "bo,1990,1995,2001", "cy,1980,1999,2003"], "could be data")


@pytest.mark.parametrize("sep", " ,")
def test_a_separator_just_after_a_backslash_quote(sep):
    lines = ['"n"_"x"', '"a"_1', '"b"_2', '"5\\"_pipe"_3']
    assert read([it.replace("_", sep) for it in lines]).check().values == [[1], [2], [3]]
