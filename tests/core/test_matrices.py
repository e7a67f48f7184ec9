import pytest
from hypothesis import given, strategies as st

from theorycalc.core.errors import InputError
from theorycalc.core.tables.matrices import read_matrix


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("matrices") / "w.csv"

    def read(text):
        path.write_text(text, encoding="utf-8")
        return read_matrix(str(path), "w")

    return read


rows = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3)


@given(st.lists(rows, min_size=2, max_size=4), st.sampled_from([",", ";", "\t", ", "]), st.sampled_from(["", '"']))
def test_a_written_matrix_reads_back(read, matrix, separator, quote):
    assert read("\n".join(separator.join(f"{quote}{x!r}{quote}" for x in row) for row in matrix)) == matrix


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"0,5","1,5"\n"2,5",3\n', [[0.5, 1.5], [2.5, 3]]),
        ("0,5;1,250\n", [0.5, 1.25]),
        ("0,5;1.250\n", [0.5, 1.25]),
        ('"1,2"\n"3,4"\n', [[1, 2], [3, 4]]),
        ("# a; comment\n1/4,−2,,\n,,\n", [0.25, -2]),
        ("\t1\t2\n\t3\t4\n", [[1, 2], [3, 4]]),
    ],
)
def test_spellings(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1;2\n1,250;3\n", "line 2.*1.250 or 1250"),
        ("1 200\n", "line 1.*finite number"),
        ("1,2\n3,,4\n", "line 2.*finite number"),
        ("1,2\n\n3\n", "equally long.*line 3"),
        ('1,2\n"3,4\n', "line 2.*not closed"),
    ],
)
def test_refusals_name_the_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
