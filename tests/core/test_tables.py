import csv
import io
from fractions import Fraction

import pytest
from hypothesis import example, given, strategies as st

from theorycalc.cli.output import csv_text
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.tables import text_files
from theorycalc.core.tables.reader import read_table

CURVE = {"numbers": ("n", "error")}
PAIRS = {"text": ("student", "teacher")}
SEQUENCE = {"formulas": ("a",), "headerless": True}
CLEAN = "n,error\n100,0.5\n1000,0.125\n20000,0.0015\n"
POINTS = [(100, 0.5), (1000, 0.125), (20000, 0.0015)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def run(content, options=CURVE):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return run


def points(table):
    return [(float(row.numbers["n"]), float(row.numbers["error"])) for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",,\n", "\n,\n")),
        ("Résumé: n and error\n\n" + CLEAN).encode("cp1252"),
        "Plot of error against n\n" + CLEAN.replace(",", " "),
        '"Unclosed title\n' + CLEAN,
        "sep=;\n N ; Error (MSE) \n100;0,5\n1.000;0,125\n20.000;1,5E-03",
        'n,error\n100,"0,5"\n1000,"0,125"\n20 000,"0,0015"',
        'n,error\n100,.5\n"1,000" ,12.5%\n"20,000",1.5×10⁻³',
        "error,note,n\n0.5,,10²\n0.125,x,1e3\n# a comment\nerror,note,n\n0.0015,y,20'000\n",
        f"```csv\n{CLEAN}```\n",
        "n, error, and how they were measured\n\n" + CLEAN.replace(",", ";"),
        "# n error\n1.0e+02 5.0e-01\n1.0e+03 1.25e-01\n2.0e+04 1.5e-03\n",
        "| n | error |\n|---|---:|\n| 100 | 0.5 |\n| 1000 | 0.125 |\n| 20000 | 0.0015 |\n",
        ",n,error\n0,100,0.5\n1,1000,0.125\n2,20000,0.0015\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    table = read(content)
    assert points(table) == POINTS
    assert not table.problems


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("300,n/a", 'error is "n/a", which is not a finite number'),
        ("300,1e999", "not a finite number"),
        ("300,2²", "not a finite number"),
        ("300,1.2.3", "not a finite number"),
        ("300", "error is empty"),
        ("30\0,1", "zero byte"),
        ("300,0,25", "3 cells, but the header has 2"),
        ('300,"0.25', "not closed"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_costs_no_other(read, row, cause):
    table = read("Title\n\n" + CLEAN.replace("0.5\n", f"0.5\n{row}\n"))
    assert points(table) == POINTS
    (problem,) = table.problems
    assert str(problem).startswith("line 5: ")
    assert cause in problem.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("n;error\n1.000;2\n2.000;1\n", 'line 2: n is "1.000", which could be 1.000 or 1000'),
        ("n\terror\n10\t1,250\n", "could be 1.250 or 1250"),
        ("n,error,Error\n1,2,3\n", "could be the column error"),
        ("n,eror\n1,2\n", 'no column "error".*Is it "eror"'),
        ("1,2\n3,4\n", "needs a header with n and error"),
        ("n,error\n", "a header but no rows"),
        ("n,error\n100,0,5\n", "no usable row; line 2"),
        ("\n \n", "is empty"),
        (b"PK\x03\x04....", "workbook"),
        (b"n,error\n1,2\n\0\0\x01 and so on, for a while", "not text"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_missing_and_oversized_files_are_refused(read, tmp_path, monkeypatch):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot read"):
            read_table(path, **CURVE)
    monkeypatch.setattr(text_files, "MAX_BYTES", 10)
    with pytest.raises(AccuracyError, match="past the limit"):
        read(CLEAN)


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert points(read_table("-", **CURVE)) == POINTS


def test_other_columns_are_carried_through_as_they_are(read):
    table = read('ID;Teacher;STUDENT;note;note\n007;max(x,0);tanh;"two\nlines";1,5\n8;erf;erf\n', PAIRS)
    assert table.columns == ("ID", "teacher", "student", "note", "note_")
    assert [(row.line, *row.cells.values()) for row in table.rows] == [
        (2, "007", "max(x,0)", "tanh", "two\nlines", "1,5"),
        (4, "8", "erf", "erf", "", ""),
    ]


def test_an_unquoted_comma_in_a_formula_does_not_shift_the_columns(read):
    table = read("student,teacher,note\nmax(x,0),tanh\nerf,erf,fine\ntanh,0,5*x\n", PAIRS)
    assert [row.line for row in table.rows] == [3]
    assert "double quotes" in table.problems[0].message
    assert '"0,5*x", cut in two' in table.problems[1].message


@pytest.mark.parametrize("row", ["300,0,25", "300,1,5e-3,", "1,000,0.5", "1,250.5,2"])
def test_a_number_that_spills_into_a_spare_column_is_reported(read, row):
    table = read(f"n,error,note\n100,0.5,first\n{row}\n1000,0.125\n20000,0.0015,\n")
    assert points(table) == POINTS
    assert [(problem.line, "cut in two" in problem.message) for problem in table.problems] == [(3, True)]


@pytest.mark.parametrize("content", ["n,error,Notes\n100,1,5\n200,0,25\n", "n,error,run\n100,1,5\n200,0,05\n"])
def test_a_file_in_which_every_number_spills_is_refused(read, content):
    with pytest.raises(InputError, match='error could be "1", or "1,5"'):
        read(content)


@pytest.mark.parametrize("rest", ["", "400,0.5,3\n", "400,1,3\n"])
def test_a_spare_column_of_numbers_is_no_spill(read, rest):
    table = read(f"n,error,run\n100,4,1\n200,2,2\n{rest}")
    assert (points(table)[:2], table.problems) == ([(100, 4), (200, 2)], ())


@pytest.mark.parametrize("header", ["a\n", ""])
@pytest.mark.parametrize("gap", ['""', "#N/A", "#DIV/0!", '"2'])
def test_a_sequence_never_loses_a_term_in_silence(cli, tmp_path, header, gap):
    path = tmp_path / "a.csv"
    path.write_text(f'{header}1\n{gap}\n3\n""\n')
    run = cli("complexity", "mixed", path, 5)
    assert (run.status, f"line {2 + bool(header)}" in run.err) == (2, True)
    path.write_text(f'{header}1\n#comment\n3\n""\n'.replace("#", "# " if header else "#"))
    assert cli("complexity", "mixed", path, 5, "--json").json["a"] == "[1, 3]"


def test_optional_columns_and_aliases(read):
    options = {"numbers": ("n", "error", "stderr"), "optional": ("stderr",), "aliases": {"n": ("sample size",)}}
    assert points(read(CLEAN.replace("n,", "Sample_Size,"), options)) == POINTS
    rows = read("n,error,stderr\n1,2,\n3,4,5\n", options).rows
    assert [row.numbers.get("stderr") for row in rows] == [None, "5"]


@pytest.mark.parametrize(
    "content",
    [
        "a\n1\n2,5\n7/2\n",
        "i;A\n1;1\n2;2,5\n3;7/2",
        "1\r\n2.5\r\n\r\n7/2",
        "My sequence (run 2)\n1\n2.5\n7/2",
        "1, 2.5, 7/2",
        "1,2.5,7/2",
        "1;2,5;7/2\n",
    ],
)
def test_one_column_with_or_without_its_header(read, content):
    assert [row.cells["a"] for row in read(content, SEQUENCE).rows] == ["1", "2.5", "7/2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("1,2\n2,4\n3,6", "an index and a value"), ("1,2\n", "or two numbers"), ("sqrt(2)\n3\n4", "header")],
)
def test_bare_values_are_not_guessed_at(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, SEQUENCE)


_CELLS = st.text(st.sampled_from("ax1=+-@',;\t\"|#é \n"), min_size=1, max_size=8).map(str.strip).filter(bool)


@example([("-tanh(x)", "1", "5*x")])
@given(st.lists(st.tuples(st.sampled_from(["-tanh(x)", "max(x,0)", "+x", "-1", "'-x"]), _CELLS, _CELLS), min_size=1))
def test_our_own_csv_reads_back_unchanged(read, rows):
    written = [dict(zip(("student", "teacher", "=note"), row, strict=True)) for row in rows]
    assert [row.cells for row in read(csv_text(written), PAIRS).rows] == written


@given(
    values=st.lists(st.tuples(st.integers(1, 10**9), st.decimals(-(10**4), 10**4, places=4)), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([".,", ",.", ". ", ",\u202f", ".'"]),
    grouped=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_numbers_survive_any_locale(read, values, separator, marks, grouped, encoding, end):
    def local(number):
        return format(number, "," if grouped else "").translate(str.maketrans(".,", marks))

    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=end).writerows(
        [["A title"], [], ["N", "Error"], *([local(n), local(error)] for n, error in values)]
    )
    table = read(buffer.getvalue().encode(encoding))
    assert [tuple(map(Fraction, row.numbers.values())) for row in table.rows] == [(n, Fraction(e)) for n, e in values]


@given(st.binary(max_size=60) | st.text('n,;eror"\n\r\t 1.-|#', max_size=60).map(lambda text: f"n,error\n{text}"))
def test_any_bytes_give_finite_rows_or_an_input_error(read, content):
    try:
        table = read(content)
    except InputError:
        return
    assert table.rows
    assert all(abs(value) < float("inf") for point in points(table) for value in point)
