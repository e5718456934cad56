"""Every line is a row, the header, a counted preamble, comment or empty line, or a bad row."""

import pytest

from parsing import asks, parse, read


def counts(parsed):
    return {key: count for key, count in parsed.report.counters().items() if count}


@pytest.mark.parametrize(
    ("lines", "values"),
    [
        (
            ["cat 0 1", "# 0 3", "dog 10 1", "#tag 10 3", "fox 10 2"],
            [[0, 1], [0, 3], [10, 1], [10, 3], [10, 2]],
        ),
        (["city,x,y", "Oslo,1,2", "#東京,500,600"], [[1, 2], [500, 600]]),
        (["name,note,n", "Joe,c,4", '#1 Pizza,"a, b",5'], [[4], [5]]),
        (["colour,r,g", "#ff0000,255,0", "#00ff00,0,255"], [[255, 0], [0, 255]]),
        (["#ff0000,255,0", "#00ff00,0,255"], [[255, 0], [0, 255]]),
        (["sign,n", "%,1", "a,2"], [[1], [2]]),
    ],
)
def test_a_line_with_a_mark_is_a_row_if_it_can_be(lines, values):
    assert read(lines).check().values == values


@pytest.mark.parametrize(
    "comment", ["# made, by us", "#9,9", "% 9,9", "# version 2,3", "#", "%% 100 20 20", "#note"]
)
def test_a_line_with_a_mark_is_a_comment_if_it_cannot_be_a_row_or_hides_one(comment):
    parsed = read(["x,y", "1,2", comment, "3,4"]).check()
    assert (parsed.values, counts(parsed)["comment_lines"]) == ([[1, 2], [3, 4]], 1)


@pytest.mark.parametrize("line", ["#NULL!,6,7,8", "#N/A,#N/A,#N/A,#N/A", "#SPILL!,6,7,8"])
@pytest.mark.parametrize("at", [0, 2])
def test_a_spreadsheets_error_is_a_bad_row(line, at):
    lines = ["1,2,3,4", "5,6,7,8", "9,1,2,3"]
    lines.insert(at, line)
    assert list(parse(lines, header=False)[2]) == [at + 1]


@pytest.mark.parametrize("header", ["# id,x,y", "#id,x,y", "# id x y", "% columns: id, x, y"])
def test_the_last_comment_names_the_columns(header):
    parsed = read(["# From a survey", header, "100,0,0", "900,0,1"]).check()
    assert (parsed.names, parsed.values) == (["x", "y"], [[0, 0], [0, 1]])
    assert (counts(parsed)["header_lines"], counts(parsed)["comment_lines"]) == (1, 1)


def test_a_real_header_beats_a_comment():
    assert parse(["# a,b", "x,y", "1,2"])[0] == ["x", "y"]


@pytest.mark.parametrize(
    ("lines", "with_header"),
    [
        (["0,1", "0.5,1.5", "2.5,3.0"], [[0.5, 1.5], [2.5, 3]]),
        (["0,1", "25,40", "31,77", "58,12", "44,63"], [[25, 40], [31, 77], [58, 12], [44, 63]]),
        (["0", "0.5", "2.5"], [[0.5], [2.5]]),
        (["400,410", "0.5,1.5", "2.5,3.5", "4.5,5.5"], [[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]]),
        (["ann,034545104X", "bob,0155061224", "cy,0446520802"], [[155061224], [446520802]]),
    ],
)
def test_a_first_line_that_could_be_either_is_a_question(lines, with_header):
    asks(lines, r"t, line 1: .* could be data, or .* --header or --no-header")
    assert parse(lines, header=True)[1] == with_header


@pytest.mark.parametrize(
    "first",
    [
        "user,1,2,3",
        "user,0.25,0.5,0.75",
        "country,2023,2022,2021",
        "shop,202401,202402,202412",
        ",400.0,400.5,401.0",
        "2024-01-01,-,-,-",
        "alice,None,None,None",
    ],
)
def test_so_are_a_pivot_tables_labels_and_a_row_of_placeholders(first):
    asks([first, "ann,10,12,9", "bob,7,15,11", "cy,8,9,14"], "line 1: .* --header or --no-header")


@pytest.mark.parametrize("first", ["al,9,11,12", "al,3,1,2"])
def test_a_first_row_like_the_others_asks_nothing(first):
    assert len(read([first, "ann,10,12,9", "bob,7,15,11", "cy,8,9,14"]).check().values) == 4


def test_a_header_of_several_lines_is_no_bad_row():
    lines = [",v,v,v", "rating,1,2,3", "user,,,", "ann,10,12,9", "bob,7,15,11"]
    assert "--max-bad-rows" not in asks(lines, "line 3: it ends a header of several lines")


def test_a_printed_dataframe_keeps_its_index_out():
    lines = ["   id    x", "0   7  1.5", "1   9  2.5"]
    asks(lines, "--skip 1; or --header")
    assert parse(lines, header=True)[:2] == (["x"], [[1.5], [2.5]])


def test_nor_do_blanks_in_its_names_hide_the_index():
    asks(["   unit price  qty", "0        9.50    3", "1       12.25    8"], "a printed table")


def test_one_column_of_decimal_commas():
    asks(lines := ["12,4", "-0,8", "0,05"], "--sep , for two, or --decimal ,")
    assert parse(lines, decimal=",")[1] == [[12.4], [-0.8], [0.05]]


def test_empty_fields_in_turn_do_not_merge_two_columns():
    lines = ["a\t10\t\t100", "b\t\t5\t95", "c\t20\t\t115"]
    asks(lines, "line 1: '' in column '3' is a missing value")


def test_whole_numbers_that_start_with_0_and_1_ask_nothing():
    assert parse(["0,1", "2,3"])[1] == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("top", "rows"),
    [
        (["Survey of 2024"], ["1,2", "3,4", "5,6"]),
        (["Survey", "", "by all of us"], ["1 2 3", "3 4 5", "5 6 7"]),
        (["4 2"], ["a 1 2", "b 3 4", "c 5 6", "d 7 8"]),
        (["3", "4", "2"], ["1 1 2", "2 3 4"]),
        (["sep=;"], ["1;2", "3;4", "5;6"]),
        (["% asym unweighted", "% 3 5 5"], ["1 2", "3 4", "5 6"]),
    ],
)
def test_a_preamble_is_read_or_asks_for_skip(top, rows):
    clean = read(rows).values
    if top[0][0] not in "%s":
        assert "--max-bad-rows" not in asks([*top, *rows], f"line 1: .* --skip {len(top)}[ ,]")
    else:
        assert read([*top, *rows]).check().values == clean
    skipped = read([*top, *rows], skip=len(top)).check()
    assert (skipped.values, counts(skipped)["preamble_lines"]) == (clean, len(top))


def test_a_size_line_as_wide_as_the_table_is_a_question():
    lines = ["4 2", "0.5 1", "1 1", "9 9", "9 8.5"]
    asks(lines, "line 1: .* --skip 1")
    assert len(read(lines, skip=1).check().values) == 4
    assert len(read(lines, skip=0).check().values) == 5


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("far_down", [False, True])
def test_a_line_break_in_a_quoted_field(ending, far_down):
    top, rest = "x,y,note\n0,0,z\n", '1,1,"a\n\n# b, c"\n2,2,c\n3,3,"""\n"\n'
    top, rest = (it.replace("\n", ending) for it in (top, rest))
    parsed = read(top, rest, chunk=1) if far_down else read(top + rest)
    assert parsed.check().values == [[0, 0], [1, 1], [2, 2], [3, 3]]
    assert counts(parsed)["continued_lines"] == 3


def test_a_bad_row_below_line_breaks_has_its_own_line():
    assert list(parse('x,note\n1,"a\nb"\n2,c\noops,d\n')[2]) == [5]


@pytest.mark.parametrize("last", ['5\t5" disk\t6', '5\tdisk 5"\t6', "5\tdisk\t6"])
def test_a_stray_quote_swallows_no_rows(last):
    lines = ["x\tname\ty", '1\t"Weird Al\t2', "3\tb\t4", last]
    asks(lines, "line 2: .* --quotes none")
    assert read(lines, quotes="none").check().values == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("far_down", [False, True])
@pytest.mark.parametrize("field", [r'"12\" pizza"', r'"a 2\" nail, steel"', r'"a\""', '"a\n\\"b"'])
def test_quotes_as_spark_escapes_them(field, far_down):
    top, rest = "name,x\na,1\n", f"{field},2\nb,3\n"
    parsed = read(top, rest) if far_down else read(top + rest)
    assert (parsed.check().values, parsed.table.dialect.syntax.quotes) == ([[1], [2], [3]], "spark")


def test_a_backslash_before_a_closing_quote_is_no_escape():
    assert read(["path,x", r'"C:\dir\",1', '"a ""b""",2']).check().values == [[1], [2]]


@pytest.mark.parametrize("word", ['"', '""', '"a', 'a"', ",", ";", "#", "%", "|"])
def test_any_word_of_a_word_vector(word):
    lines = ["the 1 2", f"{word} 3 4", "of 5 6", "and 7 8"]
    assert read(lines).check().values == [[1, 2], [3, 4], [5, 6], [7, 8]]


@pytest.mark.parametrize("options", [{}, {"sep": "::"}])
def test_a_separator_of_several_characters(options):
    lines = ["1::10::5::880000001", "2::20::3::880000002"]
    assert parse(lines, **options)[1] == [[1, 10, 5, 880000001], [2, 20, 3, 880000002]]
    assert parse(["t::x", '"a::b"::1', "Jaws: 2::2"], **options)[1] == [[1], [2]]


def test_bytes_that_are_not_text_name_their_line():
    asks(b"x,name\n1,a\n2,Zo\xeb\n", "t, line 3: .* --encoding")
    asks("x,name\n1,a\n", "t, line 4: .* --encoding", tail=b"2,b\n3,Zo\xeb\n")
    asks("x,y\n1,2\n".encode("utf-16"), "line 1: .*utf-16")
