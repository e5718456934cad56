"""Every column is a feature, is left out for a certain reason, or is a question."""

import pytest

from parsing import asks, parse, read


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        (["$10.50", '"$9,000.00 "', "-$12.00", "$-1"], [10.5, 9000, -12, -1]),
        (['"$1,200"', "$950", "30"], [1200, 950, 30]),
        (['"1.200,50 €"', '"3,5€"'], [1200.5, 3.5]),
        (['"($1,200.50)"', "$3"], [-1200.5, 3]),
        (["$5", " $ -   ", " $(5.00)"], [5, 0, -5]),
        (['"120,50 zł"', '"1 234,5 zł"', "1 000 zł"], [120.5, 1234.5, 1000]),
        (["USD 5", "USD 7.5"], [5, 7.5]),
        (["5%", "12.5 %", "0"], [0.05, 0.125, 0]),
        (["True", "false", "TRUE"], [1, 0, 1]),
    ],
)
def test_currency_percents_and_booleans_are_numbers(fields, values):
    parsed = read(["age,spend", *(f"30,{field}" for field in fields)]).check()
    assert (parsed.names, parsed.values) == (["age", "spend"], [[30, value] for value in values])


@pytest.mark.parametrize("fields", [["$5", "€5"], ["5%", "7"]])
def test_a_column_in_two_units_is_refused(fields):
    asks(["n,v", *(f"1,{field}" for field in fields)], "line 3: column 'v' .* different units")


@pytest.mark.parametrize(
    "lines",
    [
        ["[0,1,0]", "[100,2,100]"],
        ["[0, 1, 0]", "[100, 2, 100]"],
        ["(0.0, 1.0, 0.0)", "(100.0, 2.0, 100.0)"],
        ["7\t[0,1,0]", "8\t[100,2,100]"],
        ["text,n,embedding", 'a,7,"[0.0, 1.0, 0.0]"', 'b,8,"[1e2, 2.0, 100.0]"'],
        ["n,embedding", "7,[0. 1. 0.]", '8,"[100.   2.\n 100.]"'],
        ["n,embedding", '7,"{0,1,0}"', '8,"{100,2,100}"'],
        ['{"n": 7, "embedding": [0, 1, 0]}', '{"embedding": [100, 2.0, 100], "n": 8}'],
    ],
)
def test_a_vector_is_the_features(lines):
    assert read(lines).check().values == [[0, 1, 0], [100, 2, 100]]


def test_a_vector_that_numpy_has_shortened_is_a_bad_row():
    asks(
        ["id,v", "1,[1. 2. ... 3.]", "2,[1. 2. ... 4.]"],
        "line 2: the vector in column 'v' was printed",
    )


@pytest.mark.parametrize(
    "fields",
    [
        ["3.5 kg", "4 kg", "12 kg"],
        ["n.d.", "n.d.", "n.d.", "n.d.", "n.d.", "0.5"],
        ["<5", "<5", "<10"],
        ["1;1", "2;3"],
        ["tensor(0.53)", "tensor(1.5)"],
        ['"[np.float64(0.5), np.float64(1.5)]"'] * 2,
        ["RM 12.50", "RM 3.00"],
        ["0.1 0.2 0.3", "0.4 0.5 0.6"],
        ['"(3,[0],[1.0])"', '"(3,[1],[1.0])"'],
        ['"[1, 2]"', "[3]", '"[4, 5, 6]"'],
    ],
)
def test_a_column_that_holds_numbers_is_not_left_out_as_text(fields):
    lines = ["x,v", *(f"{i},{field}" for i, field in enumerate(fields))]
    asks(lines, "column 'v' .* --ignore v")
    assert read(lines, ignore=["v"]).check().names == ["x"]


@pytest.mark.parametrize("first", ["", "pending"])
def test_nor_is_one_whose_numbers_come_far_down(first):
    head, rest = "x,v,y\n" + f"1,{first},2\n" * 20, f"1,{first},2\n" * 5000
    assert read(head, rest, chunk=10**4).check().names == ["x", "y"]
    asks(head, "line 5022: column 'v'", rest + "1,7.5,2\n", chunk=10**4)


def test_an_ip_address_is_text():
    assert read(["ip,ms", "192.168.100.100,1.5", "10.0.0.1,2"]).check().names == ["ms"]


def test_a_number_among_names_is_a_name():
    titles = ["1984", "Emma", "Ulysses", "Dune", "Beloved", "Hamlet", "It"]
    assert read(["title,pages", *(f"{title},5" for title in titles)]).check().names == ["pages"]


def test_the_spelling_comes_from_the_columns_in_use():
    lines = ["house\tlat\tlon", "12,14\t52.345\t13.405", "7\t52.346\t13.406", "9\t52.347\t13.407"]
    assert parse(lines, columns=["lat", "lon"])[1][0] == [52.345, 13.405]
    asks(lines, "line 2: the point in '52.345' could mark decimals or thousands")


@pytest.mark.parametrize("sep", [";", "\t", ","])
def test_points_that_look_like_thousands_are_a_question(sep):
    lines = [line.replace(";", sep) for line in ["shop;sales", "A;950", "B;1.050", "C;12.300"]]
    asks(lines, r"line 3: .* --decimal \. for 1\.050, or --decimal , for 1050")
    assert parse(lines, decimal=",")[1] == [[950], [1050], [12300]]
    assert parse(lines, decimal=".")[1] == [[950], [1.05], [12.3]]


@pytest.mark.parametrize(
    ("tail", "values"), [("1.050;2,5\n", [1050, 2.5]), ("1.050;2.5\n", [1.05, 2.5])]
)
def test_the_whole_file_settles_its_spelling(tail, values):
    ambiguous, others = tail.split(";")
    parsed = read("x;y\n1;2\n3;4\n", f"5;6\n{ambiguous};7\n8;{others}", chunk=1).check()
    assert [parsed.values[3][0], parsed.values[4][1]] == values


@pytest.mark.parametrize(
    "rows", [["52.520;1,25", "48.137;3,4", "50.110;0,6"], ["52.5201;1,251", "48.1;3,417"]]
)
def test_a_column_may_have_a_decimal_mark_of_its_own(rows):
    asks(["a;b", *rows], "line 2: .* could mark decimals or thousands")


def test_thousands_beside_decimal_commas_ask_nothing():
    assert read(["a;b", "52.520;1,25", "950;3,4"]).check().values == [[52520, 1.25], [950, 3.4]]


def test_ids_without_a_gap_and_lists_of_ids_are_identifiers():
    lines = ["customerid,genre_ids,price", '7,"[1, 2]",3', '8,"[4, 5]",6']
    assert read(lines).check().names == ["price"]


def test_a_users_own_cluster_and_distance():
    assert parse(["star,cluster,distance,mag", "a,Hyades,47,3.5"])[0] == ["distance", "mag"]
    asks(["x,cluster,distance", "1,0,0.5"], "column 'distance' could be left from an earlier run")


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        (["state,CA,ID,NV,OR", "CA,0,1,2,3"], "ID"),
        (["user,10,20,30", "1,5,3,0", "2,4,0,0"], "user"),
        (["X,y", *(f"{i + 1},0.5" for i in range(10))], "X"),
        (["x,created_at", "1,1704067201"], "created_at"),
        (["x,day", "1,1704067200000"], "day"),
        (["x,index", "1,101.5", "2,99.25"], "index"),
    ],
)
def test_a_column_that_could_name_the_rows_or_be_a_feature(lines, column):
    asks(lines, f"column '{column}' .* --ignore {column}")
    assert column not in read(lines, ignore=[column]).check().names
    assert (
        column in read(lines, columns=[f"{1 + (column == 'ID')}..{lines[0].count(',') + 1}"]).names
    )


def test_json_keys_may_come_in_any_order_and_numbers_in_any_form():
    lines = ['{"id": 1, "x": 1, "ok": true}', "", '{"ok": false, "x": "2.5e0", "id": "b"}']
    assert parse(lines) == (["x", "ok"], [[1, 1], [2.5, 0]], {})


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ('{"x": 1, "y": 5}\n', "line 3: 'y' holds a number here"),
        ('{"name": "c"}\n', "line 3: column 'x' is null"),
        ('{"x": 1\n', "line 3: it is not one JSON object"),
        ('{"x": 1}{"x": 2}\n', "line 3: it is not one JSON object"),
        ('{"x": NaN}\n', "line 3: 'NaN' in column 'x'"),
        ('{"x": 1, "name": 5}\n', "line 3: column 'name' could be text, or hold numbers"),
    ],
)
def test_a_json_line_unlike_the_first(tail, message):
    asks(['{"x": 1, "name": "a"}', '{"x": 2, "name": "b"}'], message, tail)


@pytest.mark.parametrize("value", ['"12.5"', '{"lat": 1.5}', '{"$numberLong": "20"}'])
def test_json_numbers_in_quotes_or_in_objects_are_a_question(value):
    asks([f'{{"x": 1, "v": {value}}}'] * 2, "column 'v' .* --ignore v")


def test_a_gap_in_the_first_record_does_not_reorder_the_keys():
    assert read(['{"b": 1}', '{"a": 2, "b": 3}'], gaps=True).names == ["a", "b"]
