import csv
import io
import math

import pytest

import theorycalc as tc


def test_tau_prints_exact_forms(cli):
    lines = [line.split()[:2] for line in cli("tau", "erf", "erf").out.splitlines()]
    assert ["τ*", "0"] in lines
    assert ["κ*", "√3"] in lines
    assert r"$\sqrt{3}$" in cli("tau", "erf", "erf", "--latex").out


def test_json_is_the_result_with_its_verification(cli):
    found = cli("tau", "sign", "-tanh(x)", "--json", "--verify", "--samples", "2e4").json
    assert found.pop("verification")["verdict"] == "agrees"
    assert found == tc.tau_star("sign", "-tanh(x)").to_dict()
    assert cli("tau", "erf", "-sign", "--json").json["kappa"] == "-inf"


def test_a_disagreement_sets_the_exit_status(cli, monkeypatch):
    monkeypatch.setattr("theorycalc.gaussian.means.constant_value", lambda form: 0.41)
    result = cli("expect", "relu", "--verify", "--json")
    assert (result.status, result.json["verification"]["verdict"]) == (1, "disagrees")


def test_lists_make_a_table_and_a_bad_pair_does_not_cost_the_others(cli):
    result = cli("tau", "erf,max(x,0)", "erf,sqrt(x)", "--json")
    assert [(row["student"], row["teacher"]) for row in result.json] == [("erf", "erf"), ("max(x,0)", "erf")]
    assert result.status == 2
    assert "erf / sqrt(x): teacher" in result.err


def test_pairs_from_a_file_read_back_from_our_own_csv(cli, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("Name;Student;Teacher;tau\nfirst;tanh;-tanh(x);mine\nsecond;tanhh;erf;\nthird;erf;erf;\n")
    result = cli("tau", "--pairs", path, "--csv")
    rows = list(csv.DictReader(io.StringIO(result.out)))
    assert [(row["Name"], row["input_tau"]) for row in rows] == [("first", "mine"), ("third", "")]
    assert result.status == 2
    assert "line 3" in result.err
    path.write_text(result.out, encoding="utf-8")
    again = cli("tau", "--pairs", path, "--json").json
    assert [(row["teacher"], row["tau"]) for row in again] == [("-tanh(x)", float(rows[0]["tau"])), ("erf", 0)]


def test_the_curve(cli):
    rows = cli("tau", "x", "2x", "--kappa", "-1:3:3", "--json").json
    assert [row["loss"] for row in rows] == pytest.approx([9, 1, 1])


def test_expect_hermite_and_kernel(cli):
    assert cli("expect", "x^2", "--mean", "-3", "--std", "2", "--json").json["closed_form"] == "13"
    assert cli("hermite", "x^2-1", "--order", "2", "--json").json["coefficients"] == [0, 0, math.sqrt(2)]
    assert cli("kernel", "x", "--rho", "-0.5", "--std", "2,3", "--json").json["value"] == -3
    rows = cli("kernel", "relu", "--rho", "0,1", "--verify", "--samples", "1e5", "--json").json
    assert [row["verification"]["expected"] for row in rows] == pytest.approx([1 / (2 * math.pi), 0.5])


@pytest.mark.parametrize(
    "words",
    [
        "tau erf erf",
        "tau cos x",
        "tau 1 tanh",
        "tau erf,x erf,relu",
        "hermite relu",
        "hermite 0",
        "kernel relu --rho 0.5",
    ],
)
def test_plots(cli, tmp_path, words):
    path = tmp_path / "figure.png"
    assert cli(*words.split(), "--plot", path).status == 0
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("tau tanh", 2, "give a student and a teacher"),
        ("tau tanhh tanh", 2, 'Did you mean "tanh"'),
        ("tau tanh tanh --json --csv", 2, "one output format"),
        ("tau tanh tanh --plot figure.txt", 2, ".png"),
        ("tau tanh tanh --plot no/such/folder.png", 2, "does not exist"),
        ("tau tanh tanh --verify --dtype int8", 2, "dtype"),
        ("tau tanh tanh --verify --samples -5", 2, "samples"),
        ("kernel relu --rho 1.5", 2, "[-1, 1]"),
        ("expect exp(1000x)", 3, "overflows"),
    ],
)
def test_errors(cli, words, status, cause):
    result = cli(*words.split())
    assert (result.status, result.out) == (status, "")
    assert cause in result.err
