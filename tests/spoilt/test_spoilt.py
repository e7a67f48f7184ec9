"""Every check agrees with the calculator as it is, and disagrees once its formula is spoilt."""

import ast
from pathlib import Path

import pytest

import theorycalc as tc
import verification as vf
from tests.spoilt import cases
from tests.spoilt.spoiling import remembered, wrapped
from tests.test_interface import flags
from theorycalc.cli.commands import COMMANDS
from verification.simulations.onestep import verify

SAMPLE_RISKS = remembered(verify.sample_risks)
SLOW = [pytest.param(case, marks=pytest.mark.slow) for case in cases.SLOW_COMMANDS]


@pytest.fixture
def shared_runs(monkeypatch):
    monkeypatch.setattr(verify, "sample_risks", SAMPLE_RISKS)


def verdicts_of(cli, line):
    run = cli(*line.split(), "--verify", "--json")
    rows = run.json if isinstance(run.json, list) else [run.json]
    return run.status, {row["verification"]["verdict"] for row in rows}


def when_spoilt(case, outcome):
    """What ``outcome`` gives under each of the case's errors."""
    found = {}
    for name, spoil in case.spoils.items():
        with pytest.MonkeyPatch.context() as monkeypatch:
            spoil(monkeypatch)
            found[name] = outcome()
    return found


@pytest.mark.usefixtures("shared_runs")
@pytest.mark.parametrize("case", [*cases.COMMANDS, *SLOW], ids=lambda case: case.check)
def test_command(cli, case):
    assert verdicts_of(cli, case.check) == (0, {"agrees"})
    found = when_spoilt(case, lambda: verdicts_of(cli, case.check))
    assert found == dict.fromkeys(case.spoils, (1, {"disagrees"}))


@pytest.mark.usefixtures("shared_runs")
@pytest.mark.parametrize("case", cases.FUNCTIONS, ids=lambda case: case.check)
def test_function(case):
    assert set(case.call()) == {"agrees"}
    found = when_spoilt(case, lambda: set(case.call()))
    assert found == {name: {"disagrees"} for name in case.spoils}


@pytest.mark.parametrize("large_step", [False, True])
def test_the_check_of_a_risk_never_calls_its_formula(large_step, monkeypatch):
    predict = tc.large_step_risk if large_step else tc.one_step_risk
    prediction = predict("tanh", "tanh", **cases.SETTING, **({"dim": 20} if large_step else {}))
    formulas = ["equivalent:Equivalent.risks", *(["fixed_point:System.risk"] if large_step else [])]
    for name in formulas:
        wrapped(f"theorycalc.onestep.{name}", lambda *_, name=name: pytest.fail(f"{name} was called"))(monkeypatch)
    check = vf.onestep.verify_risk(
        prediction, "tanh", "tanh", **cases.SETTING, dim=20, large_step=large_step, repeats=4
    )
    assert check.expected == prediction.r1


def test_every_command_that_verifies_has_a_case():
    verifying = {words for words in COMMANDS if "--verify" in flags(words).split()}
    covered = {words for words in COMMANDS for case in cases.COMMANDS if case.check.startswith(f"{words} ")}
    assert verifying == covered


def test_every_verify_function_has_a_case():
    sources = [path for package in (tc, vf) for path in Path(package.__file__).parent.rglob("*.py")]
    texts = [text for path in sources if "def verify_" in (text := path.read_text(encoding="utf-8"))]
    names = {node.name for text in texts for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}
    assert {name for name in names if name.startswith("verify_")} == {case.check for case in cases.FUNCTIONS}


def test_no_case_is_without_an_error():
    assert all(case.spoils for case in (*cases.COMMANDS, *cases.SLOW_COMMANDS, *cases.FUNCTIONS))
