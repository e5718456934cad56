"""Columns whose part in a product shows only beside the other operand."""

import pytest


@pytest.mark.parametrize(
    ("a", "b", "c", "keyed"),
    [
        ("5%", "10%", "25%", ""),
        ("400.5", "450.5", "500.0", "--left-key name"),
        ("-1", "0", "1", ""),
    ],
)
def test_a_first_column_that_holds_the_numbers_of_the_other_header(matmul, a, b, c, keyed):
    left, right = (
        [f"name,{a},{b},{c}", "p,1,10,100"],
        ["at,u,v", f"{b},2,0", f"{c},3,0", f"{a},1,0"],
    )
    options = f"--header --format rows --to cells {keyed}"
    assert "could be column 'at'" in matmul(left, right, options, status=2).stderr
    assert max(matmul(left, right, f"{options} --right-key at").cells.values()) == 321


def test_a_word_that_passes_for_an_identifier(matmul):
    left, right = ["doc,cat,id", "p,1,10"], ["word,w", "id,2", "cat,3"]
    options = "--left-key doc --right-key word --to cells"
    asked = matmul(left, right, f"{options} --align names", status=2)
    assert "'id' could be an identifier, or meet" in asked.stderr
    assert matmul(left, right, f"{options} --left-features cat,id").cells == {("p", "w"): 23}
