"""Every part of the language, on floats and on balls, against plain NumPy and SciPy."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from flint import arb
from numpy.linalg import det, eigvalsh, inv, matrix_power, norm, svd
from scipy.linalg import expm, fractional_matrix_power, logm, sqrtm

from theorycalc import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.rationals import Undefined
from theorycalc.language.balls.evaluate import exact_case
from theorycalc.language.floats.evaluate import batch_of
from theorycalc.language.scope import read_scope
from theorycalc.language.statement import parse_statement

DOMAIN = [
    "d, m in 1..5; n in 0..20; c in R",
    "x, y in R^d; M in R^(m,d); A in R^(d,d); S, P in pd(d)",
    "f(v) := log(1 + norm(v)^2); g(s) := s^3*exp(-s); G := M'*M/m; r[k] := c^k/k!",
    "a[0] := c, a[t+1] := a[t]/2 + 1/(t + 1)",
    "fib[1] := 1, fib[2] := 1, fib[t] := fib[t-1] + fib[t-2]",
    "w[0] := x, v[0] := zeros(d), v[t+1] := v[t]/2 + S*w[t], w[t+1] := w[t] - v[t+1]/10",
    "h[0] := 1, h[t+1] := sum(h[s]*h[t-s], s, 0, t)",
]
SCOPE = read_scope(DOMAIN)
SIZES = {"d": 3, "m": 2}


def formula(text, scope=SCOPE):
    return parse_statement(f"{text} == {text}", scope)[0].alternatives[0].left


def cases(count=3):
    rng = np.random.default_rng(5)

    def draw(*shape):
        return rng.integers(1, 17, (count, *shape)) * rng.choice([-1, 1], (count, *shape)) / 8

    S, P = (root @ root.mT + np.eye(3) for root in (draw(3, 3), draw(3, 3)))
    arrays = {"x": draw(3, 1), "y": draw(3, 1), "M": draw(2, 3), "A": draw(3, 3), "S": S, "P": P}
    return {"n": np.array([0.0, 4, 9]), "c": draw(), **arrays}


def exactly(value):
    return [list(map(Fraction, row)) for row in value] if np.ndim(value) else Fraction(value)


def momentum(x, S, n):
    w, v = x, 0 * x
    for _ in range(n):
        v = v / 2 + S @ w
        w = w - v / 10
    return w


ORACLES = {
    "x'*A*y + dot(x, y)": lambda x, y, A, **_: x.T @ A @ y + x.T @ y,
    "M*(A^T - 2*I)*x/norm(x)": lambda M, A, x, **_: M @ (A.T - 2 * np.eye(3)) @ x / norm(x),
    "x*y' + diag(x) + hadamard(A, S)": lambda x, y, A, S, **_: x @ y.T + np.diag(x[:, 0]) + A * S,
    "tanh(M*x) + mean(M)": lambda M, x, **_: np.tanh(M @ x) + M.mean(),
    "norm(x, 1) + norm(x, 3) + norm(x, inf) + ||y||": lambda x, y, **_: (
        sum(norm(x[:, 0], p) for p in (1, 3, np.inf)) + norm(y)
    ),
    "norm(M) + norm(M, 1) + 2*norm(M, inf) + fro(M)": lambda M, **_: (
        norm(M, 2) + norm(M, 1) + 2 * norm(M, np.inf) + norm(M)
    ),
    "svmin(M) + nuclear(A) + sv(M, 2) + sv(M, 3)": lambda M, A, **_: 2 * svd(M)[1][1] + norm(A, "nuc"),
    "eig(S, 2) + eigmin(S - P) - eigmax(G)": lambda S, P, M, **_: (
        eigvalsh(S)[1] + eigvalsh(S - P)[0] - norm(M, 2) ** 2 / 2
    ),
    "eigmax(S*P) + eigmin(pi*S*P)": lambda S, P, **_: np.sort(np.linalg.eigvals(S @ P).real) @ [np.pi, 0, 1],
    "det(A)*tr(inv(S)) + logdet(P)": lambda A, S, P, **_: det(A) * np.trace(inv(S)) + np.log(det(P)),
    "A^n + S^(-2)": lambda A, S, n, **_: matrix_power(A, n) + inv(S @ S),
    "expm(A) + expm(-S)": lambda A, S, **_: expm(A) + expm(-S),
    "logm(S) + sqrtm(sqrtm(P)) + S^c": lambda S, P, c, **_: logm(S) + sqrtm(sqrtm(P)) + fractional_matrix_power(S, c),
    "max(x) - min(A) + max(x, y) + x^2/y": lambda x, y, A, **_: x.max() - A.min() + np.maximum(x, y) + x**2 / y,
    "sum(abs(x)*log(abs(x/y))) + prod(x)": lambda x, y, **_: (abs(x) * np.log(abs(x / y))).sum() + x.prod(),
    "softmax(x) + logsumexp(y)": lambda x, y, **_: np.exp(x) / np.exp(x).sum() + np.log(np.exp(y).sum()),
    "[1, c]'*[[1, 2], [3, c]]*[1, 1] + [[1, 2], [3, c]][2, 1]": lambda c, **_: 6 + 3 * c + c * c,
    "(x > 0) + where(x > 0, sqrt(x), -1)": lambda x, **_: (x > 0) + np.where(x > 0, np.sqrt(abs(x)), -1),
    "sum(where(i < d, x[i+1], 7), i, 1, d)": lambda x, **_: x[1:].sum() + 7,
    "sum(sum(A[i,j]*x[i], j, 1, i), i, 1, d)": lambda A, x, **_: (np.tril(A) * x).sum(),
    "sum(1/k^2, k, 1, n) + sum(r[k], k, 2, n/2)": lambda c, n, **_: (
        sum(k**-2 for k in range(1, n + 1)) + sum(c**k / math.factorial(k) for k in range(2, n // 2 + 1))
    ),
    "prod(1 - c/k, k, 1, n)*sum(A^k, k, 0, 2)": lambda c, n, A, **_: (
        math.prod(1 - c / k for k in range(1, n + 1)) * (np.eye(3) + A + A @ A)
    ),
    "prod(A + k*S, k, 1, 2)": lambda A, S, **_: (A + S) @ (A + 2 * S),
    "a[n]": lambda c, n, **_: c / 2**n + sum(2.0 ** (t - n) / t for t in range(1, n + 1)),
    "fib[n + 1] + h[n]": lambda n, **_: int(mp.fib(n + 1)) + math.comb(2 * n, n) / (n + 1),
    "sum(fib[k], k, 1, n)": lambda n, **_: int(mp.fib(n + 2)) - 1,
    "w[n]": lambda x, S, n, **_: momentum(x, S, n),
    "diff(f(A*x), x)": lambda A, x, **_: 2 * A.T @ A @ x / (1 + norm(A @ x) ** 2),
    "diff(x'*A*x, x, 2) + diff(A*tanh(x), x)": lambda A, x, **_: A + A.T + A / np.cosh(x.T) ** 2,
    "diff(logdet(A'*A), A) + diff(x'*inv(S + c^2*I)*x, c)*I": lambda A, S, c, x, **_: (
        2 * inv(A).T - 2 * c * (x.T @ matrix_power(S + c * c * np.eye(3), -2) @ x) * np.eye(3)
    ),
    "g'(2*c) + g''(x) + tanh'(y) + f'(x)": lambda c, x, y, **_: (
        (12 * c**2 - 8 * c**3) * np.exp(-2 * c)
        + (6 * x - 6 * x**2 + x**3) * np.exp(-x)
        + np.cosh(y) ** -2
        + 2 * x / (1 + norm(x) ** 2)
    ),
    "diff(diff(sum(c^k, k, 0, n), c), c)": lambda c, n, **_: sum(k * (k - 1) * c ** (k - 2) for k in range(2, n + 1)),
}


@pytest.mark.parametrize("text", ORACLES)
def test_values(text):
    values, expr = cases(), formula(text)
    with np.errstate(all="ignore"):
        floats = batch_of(3, SIZES, values)(expr)
    for k in range(3):
        case = {name: value[k] for name, value in values.items()}
        true = np.asarray(ORACLES[text](**{**case, "n": int(case["n"])}), dtype=float)
        with working_precision(200):
            balls = exact_case({**SIZES, **{name: exactly(value) for name, value in case.items()}})(expr)
            assert all(arb(item).rad() < 1e-40 for item in balls.flat)
            precise = np.array([[float(arb(item)) for item in row] for row in balls])
        assert precise == pytest.approx(true + 0 * precise, rel=1e-10, abs=1e-11)
        value, error = (field[min(k, len(field) - 1)] for field in (floats.value, floats.error))
        assert (np.abs(value - precise) <= error + 1e-300).all()
        assert (error < 1e-7 * (1 + np.abs(precise).max())).all()


def at(text, **values):
    with working_precision(200):
        return exact_case({"d": 2, **values})(formula(text))


def test_singular_matrices_keep_exact_zeros_and_have_roots():
    ones = [[1, 1], [1, 1]]
    assert at("eigmin(A)", A=ones)[0, 0] == 0
    with working_precision(200):
        root = at("sqrtm(A)", A=ones)[0, 1]
        assert root.contains(arb(0.5).sqrt())
        assert root.rad() < 1e-40


@pytest.mark.parametrize("size", [2, 6, 20])
def test_functions_of_inexact_matrices_are_enclosed(size):
    rng = np.random.default_rng(size)
    root = rng.integers(-2, 3, (size, size // 2))
    S = (root @ root.T + np.eye(size, dtype=int)).tolist()  # half its eigenvalues are 1
    with working_precision(200):
        gap = at("sqrtm(pi*S)^2 + expm(logm(S)) - (1 + pi)*S", S=S, d=size)
        assert all(item.contains(0) and item.rad() < (1e-8 if size > 12 else 1e-40) for item in gap.flat)
        assert at("eigmin(pi*S)", S=S, d=size)[0, 0].contains(arb.pi())


@pytest.mark.parametrize(
    "text",
    ["inv(A)", "logm(A*A')", "sqrtm(A)", "eigmax(A - A')", "sqrtm(-A*A')", "diff(abs(c), c)", "diff(log(c - 1), c)"],
)
def test_what_has_no_value(text):
    with pytest.raises(Undefined):
        at(text, A=[[1, 2], [0, 0]], c=0)
    with np.errstate(all="ignore"):
        found = batch_of(1, {"d": 2}, {"A": np.array([[[1.0, 2], [0, 0]]]), "c": np.zeros(1)})(formula(text))
    assert not np.isfinite(found.value + found.error).all()


@pytest.mark.parametrize("text", ["x[3]", "sum(x[i + 1], i, 1, d)", "x[c]", "a[c - 2]", "eig(I_d, d + 1)"])
def test_an_index_out_of_range_is_an_error_with_its_place(text):
    with pytest.raises(InputError, match=r"(?s)out of range.*\^"):
        at(text, x=[[1], [2]], c=Fraction(3, 2))
