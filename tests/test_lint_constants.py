from tests.lint_constants import repeated


def test_a_second_definition_is_found_whatever_its_form():
    source = "from a import DEEP\nWIDE = 1\nx = x = 2\nTALL, WIDE = 3, 4\nDEEP: int = 5\nclass C:\n WIDE = 6"
    assert list(repeated(source)) == [(4, "WIDE"), (5, "DEEP")]
