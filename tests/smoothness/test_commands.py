import csv
import io
from decimal import Decimal

import pytest

import theorycalc as tc
import verification as vf


def test_complexity_prints_every_digit_of_a_long_g(cli):
    G = cli("complexity", "mixed", "i^3", 15_000, "--json").json["G"]
    assert len(G) > 4300
    assert int(Decimal(G)) == tc.complexity("mixed", "i^3", 15_000).G


def test_a_range_is_verified_row_by_row(cli):
    rows = cli("complexity", "mixed", "0.1*i", "0.1:0.4:4", "--verify", "--json").json
    assert [(row["G"], row["verification"]["G"]) for row in rows] == [(G, G) for G in ("1", "3", "9", "23")]
    assert cli("complexity", "mixed", "i^2", "5,1e6", "--json").json[1]["G"] is None


def test_an_irrational_t_is_not_rounded(cli):
    result = cli("complexity", "mixed", "sqrt(2)*i", "3*sqrt(2)", "--verify", "--json").json
    assert (result["G"], result["f_max"], result["verification"]["verdict"]) == ("9", 3, "agrees")


@pytest.mark.parametrize("text", ["1\n1.5\n4\n", "\ufeffSmoothness\r\n\r\nI; A\r\n1;1\r\n2;1,5\r\n3;2^2\r\n"])
def test_a_sequence_from_a_file(cli, tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    assert (
        cli("network", "mixed", tmp_path / "a.csv", 6, "--json").json
        == tc.network_size("mixed", [1, 1.5, 4], 6).to_dict()
    )


@pytest.mark.parametrize("text", ["a\n1\nn/a\n3\n", "i,a\n1,1\n3,2\n", "i,a\n1,1\n2,\n3,4\n"])
def test_a_sequence_file_may_not_skip_a_term(cli, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    run = cli("complexity", "mixed", tmp_path / "a.csv", 6)
    assert run.status == 2
    assert "line 3" in run.err


@pytest.mark.parametrize(("text", "warns"), [("a\n1\n\n3\n", True), ("a\n1\n3\n\n", False)])
def test_an_empty_cell_in_a_lone_column_is_pointed_out(cli, tmp_path, text, warns):
    (tmp_path / "a.csv").write_text(text)
    run = cli("complexity", "mixed", tmp_path / "a.csv", 6, "--json")
    assert run.json["a"] == "[1, 3]"
    assert ("line 3 holds no value, so line 4 is taken as term 2" in run.err) == warns


def test_p_and_theta_may_be_infinite(cli):
    assert cli("rate", "mixed", "i", "--p", "inf", "--json").json["exponent"] == pytest.approx(2 / 3)
    result = cli("network", "mixed", "[1]", 3, "--p", "inf", "--theta", "inf", "--verify", "--json").json
    assert (result["theta"], result["verification"]["verdict"]) == ("inf", "agrees")
    assert result["tail_sum"] == pytest.approx(sum(2.0**-s for s in range(6, 80)))


def test_a_fit_reports_a_bad_row_and_uses_the_others(cli, tmp_path):
    rows = "".join(f"{n};{5 * n**-0.5:.12f}\n".replace(".", ",") for n in (100, 400, 1600, 6400))
    (tmp_path / "curve.csv").write_text(f"N;Error\n{rows}9000;-1\n")
    run = cli("rate", "mixed", "i^2", "--fit", tmp_path / "curve.csv", "--json")
    assert (run.json["fit"]["exponent"], run.json["fit"]["points"]) == (pytest.approx(0.5), 4)
    assert run.json["exponent"] == pytest.approx(2 / 3)
    assert "line 6" in run.err
    plotted = cli("rate", "mixed", "i^2", "--fit", tmp_path / "curve.csv", "--plot", tmp_path / "fit.svg")
    assert "above the interval" in plotted.out
    assert "measured" in (tmp_path / "fit.svg").read_text()


def test_rate_json(cli):
    assert cli("rate", "anisotropic", "i", "--json").json["alpha"] == "inf"
    result = cli("rate", "anisotropic", "i^2", "--digits", 25, "--eps", 0.01, "--json").json
    assert result == tc.rate("anisotropic", "i^2", digits=25, eps=0.01).to_dict()
    assert result["a_tilde_digits"] == "0.6079271018540266286632768"
    assert r"\log{\left(n \right)}^{7}" in cli("rate", "mixed", "i^2", "--latex").out
    assert "zeta(q)" in cli("rate", "anisotropic", "--symbolic", "--json").json["exponent"]


def test_both_kinds_side_by_side(cli):
    rows = list(csv.DictReader(io.StringIO(cli("rate", "both", "i^2", "--eps", 0.01, "--csv").out)))
    assert [int(row["width"]) for row in rows] == tc.smoothness.compare("i^2", eps=0.01)["width"].tolist()
    assert "Fails for anisotropic" in cli("rate", "both", "i", "--eps", 0.01).out


@pytest.mark.parametrize(
    "words",
    ["network mixed i 4 --verify", "rate mixed i^2 --verify --max-samples 2^14", "complexity anisotropic i 4 --verify"],
)
def test_verify_adds_the_common_keys(cli, words):
    run = cli(*words.split(), "--json")
    assert run.status == 0
    assert run.json["verification"].keys() >= {"value", "stderr", "verdict"}
    assert run.json["verification"]["value"] > 0


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("complexity mixed i^2 12", "omitted"),
        ("complexity anisotropic i^4 1e3,1e9 --coordinates 2,3", "bracket"),
        ("rate both i^2 --eps 0.01", "peak"),
        ("network mixed i^2 2:6", "Theorem 8"),
    ],
)
def test_plots_and_tables(cli, tmp_path, words, label):
    run = cli(*words.split(), "--plot", tmp_path / "figure.svg")
    assert max(map(len, run.out.splitlines())) <= 80
    assert label in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("complexity mixed i 0", 2),
        ("complexity mixed i -1", 2),
        ("complexity mixed 3,2 5", 2),
        ("complexity custom i 5", 2),
        ("complexity mixed i 5 --coordinates 1,1", 2),
        ("complexity mixed 1+log(i) 100", 3),
        ("rate mixed", 2),
        ("rate mixed i --p 0.5", 2),
        ("rate both i --verify", 2),
        ("rate mixed --symbolic --eps 0.1", 2),
        ("network mixed i", 2),
        ("network mixed i 3 --theta nan", 2),
    ],
)
def test_refusals(cli, words, status):
    run = cli(*words.split())
    assert (run.status, run.out) == (status, "")
    assert run.err.startswith("error: ")


@pytest.mark.slow
def test_the_figure_of_the_rate(tmp_path):
    table = vf.experiments.reproduce("smooth-rate", plot=tmp_path / "rate.svg", workers=1)
    # One fit's risk scatters by less than √(2/G) of itself.
    noise = table["predicted"] * (2 / table["G"] / table["runs"]) ** 0.5
    assert ((table["risk"] - table["predicted"]).abs() < 4 * noise).all()
    assert "Theorem 9" in (tmp_path / "rate.svg").read_text()
