"""The lemma search against the same matrix statements as Hypothesis tests with NumPy. Times are CPU times."""

import statistics
import sys
import time
from contextlib import suppress

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.linalg import det, eigh, eigvalsh, inv, norm
from threadpoolctl import threadpool_limits

import verification as vf
from benchmarks.harness import report
from tests.claims.structured_statements import FALSE, REFERENCE, SCALAR, TRUE, arguments

SPEEDUP, SLOWDOWN = 200, 3
EXAMPLES = 300  # of a true statement, which show Hypothesis's rate
TOLERANCE = 1e-7  # relative: what the author of such a test allows for rounding


def general(side, columns=None):
    return arrays(float, (side, columns or side), elements=st.floats(-10, 10))


def vector(side):
    return general(side, 1)


def symmetric(side):
    return general(side).map(lambda a: (a + a.T) / 2)


def semidefinite(side):
    return general(side).map(lambda a: a @ a.T)


def definite(side):
    return semidefinite(side).map(lambda a: a + 1e-3 * np.eye(side))


def apply(function, a):
    values, vectors = eigh(a)
    return vectors * function(values) @ vectors.T


def at_most(left, right):
    """A case that overflows passes."""
    return not left > right + TOLERANCE * (1 + abs(left) + abs(right))


def below(a, b):
    size = 1 + norm(a) + norm(b)
    return not np.isfinite(size) or eigvalsh(b - a)[0] >= -TOLERANCE * size


def expm(a):
    return apply(np.exp, a)


def sherman_morrison(a, u):
    left, right = inv(a + u @ u.T), inv(a) - inv(a) @ u @ u.T @ inv(a) / (1 + u.T @ inv(a) @ u)
    return np.allclose(left, right, atol=1e-4 * norm(inv(a)))


def power(a, p):
    return apply(lambda values: np.abs(values) ** p, a)


# Each statement with its largest size, its variables and its test. The tests too meet A <<= B by construction.
TESTS = {
    "tr(A*B) <= norm(A)*tr(B)": (
        5,
        (general, semidefinite),
        lambda a, b: at_most(np.trace(a @ b), norm(a, 2) * np.trace(b)),
    ),
    "tr(expm(A+B)) <= tr(expm(A)*expm(B))": (
        4,
        (symmetric, symmetric),
        lambda a, b: at_most(np.trace(expm(a + b)), np.trace(expm(a) @ expm(b))),
    ),
    "inv(A + u*u') == inv(A) - inv(A)*u*u'*inv(A)/(1 + u'*inv(A)*u)": (4, (definite, vector), sherman_morrison),
    "log(det(I + A)) <= tr(A)": (5, (semidefinite,), lambda a: at_most(np.log(det(np.eye(len(a)) + a)), np.trace(a))),
    "A^2 <<= B^2": (5, (semidefinite, semidefinite), lambda a, c: below(a @ a, (a + c) @ (a + c))),
    "norm(sqrtm(A^2) - sqrtm(B^2)) <= norm(A - B)": (
        4,
        (symmetric, symmetric),
        lambda a, b: at_most(norm(power(a, 1) - power(b, 1), 2), norm(a - b, 2)),
    ),
    "norm(x, 1) <= 3*norm(x)": (20, (vector,), lambda x: at_most(np.abs(x).sum(), 3 * norm(x))),
    "expm(A) <<= expm(B)": (4, (symmetric, semidefinite), lambda a, c: below(expm(a), expm(a + c))),
    "A^1.1 <<= B^1.1": (3, (definite, semidefinite), lambda a, c: below(power(a, 1.1), power(a + c, 1.1))),
    "tr(expm(A+B+C)) <= abs(tr(expm(A)*expm(B)*expm(C)))": (
        3,
        (symmetric,) * 3,
        lambda a, b, c: at_most(np.trace(expm(a + b + c)), abs(np.trace(expm(a) @ expm(b) @ expm(c)))),
    ),
    "tr(A*B*C) >= 0": (4, (semidefinite,) * 3, lambda a, b, c: at_most(0, np.trace(a @ b @ c))),
    "norm(A*B - B*A) <= 0.499*norm(A)*norm(B)": (
        4,
        (semidefinite,) * 2,
        lambda a, b: at_most(norm(a @ b - b @ a, 2), 0.499 * norm(a, 2) * norm(b, 2)),
    ),
    "fro(A*B - B*A)^2 <= 1.99*fro(A)^2*fro(B)^2": (
        4,
        (general,) * 2,
        lambda a, b: at_most(norm(a @ b - b @ a) ** 2, 1.99 * (norm(a) * norm(b)) ** 2),
    ),
    "norm(sqrtm(A) - sqrtm(B)) <= 100*norm(A - B)": (
        3,
        (definite,) * 2,
        lambda a, b: at_most(norm(power(a, 0.5) - power(b, 0.5), 2), 100 * norm(a - b, 2)),
    ),
}


class OutOfTime(BaseException):
    """Ends a run of Hypothesis, which would take any Exception for a failure."""


def with_hypothesis(statement, *, examples=10**6, seconds=np.inf):
    """The cases a second, and whether one failed. No time goes into shrinking."""
    largest, variables, test = TESTS[statement]
    outcomes, start = [], time.process_time()

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.integers(1, largest).flatmap(lambda d: st.tuples(*(kind(d) for kind in variables))))
    def run(case):
        if time.process_time() - start > seconds:
            raise OutOfTime
        outcomes.append(test(*case))

    with suppress(OutOfTime), np.errstate(all="ignore"):
        run()
    return len(outcomes) / (time.process_time() - start), not all(outcomes)


def timed(row):
    start = time.process_time()
    verdict = vf.check_lemma(**arguments(row))
    return verdict, time.process_time() - start


def main():
    threadpool_limits(1)
    rows = {row[0]: row for row in (*TRUE, *FALSE)}
    for row in (*SCALAR, *REFERENCE):  # imports are no part of a statement's time
        vf.check_lemma(**arguments(row), effort=0.01)
    with_hypothesis("A^2 <<= B^2", examples=10)
    ratios, ours, theirs = [], [], []
    for statement in TESTS:
        verdict, seconds = timed(rows[statement])
        if rows[statement] in FALSE:
            rate, failed = with_hypothesis(statement, seconds=seconds)
            ours.append(verdict.verdict == "refuted")
            theirs.append(failed)
        else:
            rate, failed = with_hypothesis(statement, examples=EXAMPLES)
        if rows[statement] in REFERENCE:
            ratios.append(verdict.cases / seconds / rate)
        found = "fails" if failed else "passes"
        print(f"  {statement}")
        print(f"    {verdict.verdict}, {verdict.cases / seconds:,.0f} cases a second; Hypothesis {found}, {rate:,.0f}")
    ratio = statistics.median(ratios)
    structured, scalar = (statistics.median(timed(row)[1] for row in some) for some in (REFERENCE, SCALAR))
    return all(
        [
            report("cases a second", f"median {ratio:.0f}x, least {min(ratios):.0f}x", f"{SPEEDUP}x", ratio >= SPEEDUP),
            report(
                "false statements refuted in equal time",
                f"{sum(ours)} of {len(ours)}, and by Hypothesis {sum(theirs)}",
                "all",
                all(ours),
            ),
            report(
                "the median statement against the median scalar one",
                f"{structured:.2f} s against {scalar:.2f} s: {structured / scalar:.1f}x",
                f"at most {SLOWDOWN}x",
                structured <= SLOWDOWN * scalar,
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
