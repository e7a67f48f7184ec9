import csv
import io
import sys
import types

import pytest

import theorycalc as tc
import verification as vf
from tests.experiments import cells
from verification.experiments.figures import REGISTRY
from verification.experiments.figures.frame import Experiment, RunOptions, experiment_name, find_experiment

MEANS = 'run = "gaussian_mean"\n[grid]\nf = ["-x^2", "x^4"]\nstd = "1:3"\n'
GRADIENTS = 'run = "estimate_gradient"\nrepeats = 4\n[fixed]\nw = [0.5]\nu = [1]\n[grid]\nsamples = [100, 1e4]\n'


@pytest.fixture
def sweep(cli, tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "plan.toml").write_bytes(text.encode(encoding))
        return cli("sweep", tmp_path / "plan.toml", "--workers", 1, *options)

    return run


def test_the_table_is_the_same_when_it_comes_from_the_store(sweep, tmp_path):
    first, again = sweep(MEANS, "--csv"), sweep(MEANS.replace("\n", "\r\n"), "--csv", encoding="utf-16")
    assert (first.status, first.out) == (0, again.out)
    assert f"Computed 0 cells and found 6 in {tmp_path / 'plan.sqlite'}" in again.err
    rows = list(csv.DictReader(io.StringIO(first.out)))
    assert [(row["f"], float(row["value"])) for row in rows[2:4]] == [("'-x^2", -9), ("x^4", 3)]
    assert "\\begin{tabular}" in sweep(MEANS, "--latex").out
    assert max(map(len, sweep(MEANS).out.splitlines())) <= 80


def test_a_summary_and_its_plot(sweep, tmp_path):
    rows = sweep(GRADIENTS, "--summary", "--json", "--plot", tmp_path / "plot.svg").json
    assert [row["runs"] for row in rows] == [4, 4]
    assert all(row["value_low"] < row["value"] < row["value_high"] for row in rows)
    assert "bootstrap" in (tmp_path / "plot.svg").read_text()
    assert [row["samples"] for row in rows] == ["100", "10000"]
    mistyped = sweep(GRADIENTS, "--json", "--plot", tmp_path / "plot.svg", "--y", "valeu")
    assert (mistyped.status, len(mistyped.json)) == (2, 8)
    assert 'Did you mean "value"' in mistyped.err


def test_a_plot_shows_counts_past_any_float_and_owns_up_to_its_gaps(sweep, tmp_path):
    plan = 'run = "sample_size"\n[fixed]\neps = 0.1\ndelta = 0.1\ndim = 10\n[grid]\nu_norm = [-1, 1, 30]'
    sweep(plan, "--plot", tmp_path / "plot.svg")
    assert all(text in (tmp_path / "plot.svg").read_text() for text in ("log10(samples)", "1 not shown"))


def test_a_remark_on_every_row_is_printed_once(sweep):
    run = sweep('run = "rate"\n[fixed]\nkind = "anisotropic"\na = "i"\n[grid]\np = [2, 3]')
    assert "failed_hypotheses" not in run.out
    assert run.out.count("Fails in every row") == len(tc.rate("anisotropic", "i").failed_hypotheses) > 0


@pytest.mark.parametrize(
    ("text", "status"), [(MEANS.replace("-x^2", "1/x"), 2), (GRADIENTS.replace("100,", "1e15,"), 3)]
)
def test_a_failed_cell_shows_in_the_status_and_the_others_are_printed(sweep, text, status):
    run = sweep(text, "--json")
    assert run.status == status
    assert run.json[0]["failure"] in run.err
    assert run.json[-1]["failure"] is None
    assert run.json[-1]["value"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRADIENTS.replace("repeats", "repeat"), 'Did you mean "repeats"'),
        (GRADIENTS.replace("[grid]", "[Grid]"), 'Did you mean "grid"'),
        (GRADIENTS.replace("samples", "smaples"), 'Did you mean "samples"'),
        (GRADIENTS.replace('"', "“"), "not valid TOML"),
        ("run = " + "[" * 5000, "not valid TOML"),
        ("seed = 1", "must name a function"),
        ('run = "hermite"\ngrid = 3', "grid must be a table"),
        ('run = "hermite"\n[fixed]\nactivation = 2020-01-01', "cannot store"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(sweep, tmp_path, text, cause):
    run = sweep(text)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert not (tmp_path / "plan.sqlite").exists()


@pytest.fixture
def toy(monkeypatch):
    """A quick experiment in the place of figure1."""
    experiment = Experiment(
        data=lambda run: run.sweep(cells.noisy, grid={"level": range(5 if run.full else 2)}),
        draw=lambda canvas, table: canvas.add_subplot().plot(table.level, table.value),
        digest=lambda table: table[["level"]],
        remarks=lambda table: [f"{len(table)} levels"],
    )
    module = types.SimpleNamespace(EXPERIMENTS={"figure1": experiment})
    monkeypatch.setitem(sys.modules, "verification.experiments.figures.periodic", module)


@pytest.mark.parametrize(("options", "stem", "count"), [((), "figure1", 2), (("--full",), "figure1-full", 5)])
def test_reproduce_writes_a_figure_its_data_and_its_store(cli, toy, tmp_path, options, stem, count):
    run = cli("reproduce", "Fig. 1", "--out", tmp_path / "new", "--workers", 1, "--seed", 3, *options)
    assert f"{count} levels" in run.out
    files = sorted((tmp_path / "new").iterdir())
    assert [path.name for path in files] == [f"{stem}.csv", f"{stem}.png", f"{stem}.sqlite"]
    table = vf.experiments.reproduce("figure1", full=bool(options), seed=3, out=files[2])
    assert table.attrs["computed"] == 0
    assert [float(row["value"]) for row in csv.DictReader(files[0].read_text().splitlines())] == table.value.tolist()


def test_every_listed_experiment_exists(cli):
    assert [row["name"] for row in cli("reproduce", "--json").json] == list(REGISTRY)
    assert all(isinstance(find_experiment(name), Experiment) for name in REGISTRY)
    assert experiment_name("Small_Step") == "small-step"
    assert 'Did you mean "smooth-rate"' in cli("reproduce", "smooth-rat").err


def test_an_experiment_passes_on_its_options_and_allows_no_gap():
    fixed = {"w": [0], "u": [1e-60], "samples": 10}
    assert RunOptions(dtype="float64").sweep("estimate_gradient", fixed=fixed).value[0] > 0
    with pytest.raises(tc.AccuracyError, match=r"1 of the experiment's cells failed.*float32"):
        RunOptions().sweep("estimate_gradient", fixed=fixed)
