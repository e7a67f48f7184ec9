"""Output keeps a user's text and states the settings; input is not dropped or ignored in silence."""

import csv
import io
import sys

import pytest

from theorycalc.cli.main import main
from theorycalc.core.text import to_ascii


@pytest.mark.parametrize("style", ["--csv", "--latex"])
def test_a_users_cells_are_not_respelt_in_an_ascii_locale(monkeypatch, tmp_path, style):
    (tmp_path / "pairs.csv").write_text("student,teacher,by\nerf,erf,Tuë Lâfé São 李\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["tau", "--pairs", str(tmp_path / "pairs.csv"), style]) == 0
    assert "Tuë Lâfé São 李" in stream.buffer.getvalue().decode("utf-8")


def test_an_accent_in_a_word_is_no_symbol():
    assert to_ascii("Lâfé, São, ĝ(w) and ã") == "Lafe, Sao, g^(w) and a~"


@pytest.mark.parametrize(
    ("command", "words", "column", "value"),
    [
        ("tau erf,sign erf --center", "centred", "center", "true"),
        ("tau erf erf --kappa 1,2 --center", "centred", "center", "true"),
        ("risk erf erf --psi1 1,2 --noise-std 0.3", "noise 0.3", "noise_std", "0.3"),
        ("risk erf erf --center", "centred", "center", "true"),
        ("risk erf erf --bound --psi1 1,2 --center", "centred", "center", "true"),
        ("network mixed i 2,3 --p 3", "p = 3", "p", "3.0"),
        ("rate both i^2 --constant 7", "constant 7", "constant", "7"),
    ],
)
def test_latex_and_csv_state_the_settings(cli, command, words, column, value):
    assert words in cli(*command.split(), "--latex").out
    assert {row[column] for row in csv.DictReader(io.StringIO(cli(*command.split(), "--csv").out))} == {value}


@pytest.mark.parametrize(
    "command",
    [
        "risk erf erf --repeats 5",
        "rate mixed i --repeats 5",
        "sample-size --eps 0.1 --repeats 5",
        "tau erf erf --samples 99",
    ],
)
def test_an_option_with_no_effect_is_refused(cli, command):
    run = cli(*command.split())
    assert run.status == 2
    assert f"{command.split()[-2]} has no effect" in run.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a\n\n2\n3\n", "line 2 holds no value, so line 3 is taken as term 1"),
        ("\n2\n3\n", "line 1 holds no value, so line 2 is taken as term 1"),
        ("a;\n;\n2;\n3;\n", "line 2 holds no value"),
        (",2,3\n", "value 1 is empty"),
        ("1;;3\n", "value 2 is empty"),
        ("A title\n\na\n2\n# a comment\n3\n", ""),
    ],
)
def test_a_blank_term_is_pointed_out(cli, tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    err = cli("complexity", "mixed", tmp_path / "a.csv", 6).err
    assert words in err if words else not err


@pytest.mark.parametrize(
    ("text", "place"), [("1,2,\n3,4,\n", "last"), ("1\t2\t\n", "last"), ("\t1\t2\n", "first"), ("1,2,\n3,4\n", "")]
)
def test_an_empty_column_of_a_matrix_is_pointed_out(cli, tmp_path, text, place):
    (tmp_path / "w.csv").write_text(text)
    run = cli("gradient", tmp_path / "w.csv", "0,1")
    assert run.status == 0
    assert f"the {place} column" in run.err if place else not run.err
