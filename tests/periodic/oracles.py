"""Slow routes to the periodic quantities that share no code with the package."""

import json
import math
from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np
from scipy import integrate, optimize, special

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())
TARGETS = {"sin": "sin", "sin3": "sin(x)^3", "he5": "He5(sin(x))/sqrt(120)"}
FUNCTIONS = {
    "sin": np.sin,
    "sin(x)^3": lambda z: np.sin(z) ** 3,
    "He5(sin(x))/sqrt(120)": lambda z: (np.sin(z) ** 5 - 10 * np.sin(z) ** 3 + 15 * np.sin(z)) / math.sqrt(120),
    "cos(2*x + 1) + sin(x/3)": lambda z: np.cos(2 * z + 1) + np.sin(z / 3),
    "tanh(x/2) + x^2": lambda z: np.tanh(z / 2) + z * z,
}


def relative(value, exact):
    return math.hypot(*np.ravel(value - exact)) / math.hypot(*np.ravel(exact))


def sines(target):
    """The frequencies and coefficients of a target, from the textbook identities."""
    if target == "sin(x)^7":
        return {1: mpmath.mpf(35) / 64, 3: mpmath.mpf(-21) / 64, 5: mpmath.mpf(7) / 64, 7: mpmath.mpf(-1) / 64}
    if target == "He5(sin(x))/sqrt(120)":
        return {k: c / mpmath.sqrt(120) for k, c in {1: 65 / 8, 3: 35 / 16, 5: 1 / 16}.items()}
    return {"sin": {1: 1}, "sin(x)^3": {1: 0.75, 3: -0.25}, "sin(pi*x)": {+mpmath.pi: 1}}[target]


def printed_gradient(w, u, target="sin", *, rounded=True):
    """The paper's cosh and sinh formula, summed over the harmonics and the indices in 150 digits."""
    with mpmath.workdps(150):
        w, total = mpmath.matrix(list(w)), 0
        for index in np.atleast_2d(u):
            for k, c in sines(target).items():
                v = k * mpmath.matrix(index.tolist())
                p = mpmath.fdot(w, v)
                scale = c * mpmath.exp(-(mpmath.fdot(v, v) + mpmath.fdot(w, w)) / 2)
                total += scale * (mpmath.cosh(p) * v - mpmath.sinh(p) * w)
        return np.array([float(x) for x in total]) if rounded else total


def printed_jacobian(w, u, target="sin"):
    """Central differences of the printed gradient, with a step of 1e-40."""
    with mpmath.workdps(150):
        step, columns = mpmath.mpf(10) ** -40, []
        for k in range(len(w)):
            up, down = ([mpmath.mpf(x) + sign * step * (j == k) for j, x in enumerate(w)] for sign in (1, -1))
            change = printed_gradient(up, u, target, rounded=False) - printed_gradient(down, u, target, rounded=False)
            columns.append([float(x / (2 * step)) for x in change])
    return np.array(columns).T


def gaussian_grid(dim, order=80):
    """The nodes, a row each, and the weights of a tensor Gauss–Hermite rule."""
    z, weights = special.roots_hermitenorm(order)
    nodes = np.stack(np.meshgrid(*[z] * dim, indexing="ij"), axis=-1).reshape(-1, dim)
    products = np.prod(np.meshgrid(*[weights] * dim, indexing="ij"), axis=0).ravel()
    return nodes, products / products.sum()


def polar_alignment(dim, u_norm, eta, eps, *, sign=1, fineness=1):
    """Lemma 5's probability in polar coordinates: the angle's law is a beta function, and QUADPACK takes the radius."""
    grid = np.sin(np.linspace(0, math.pi / 2, 400 * fineness)) ** 2

    def excess(t, r):
        p, scale = r * u_norm * t, sign * eta * math.exp(-(r * r + u_norm**2) / 2)
        along = scale * (np.cosh(p) * u_norm - np.sinh(p) * r * t) - u_norm
        return along**2 + (scale * np.sinh(p) * r) ** 2 * (1 - t * t) - eps * eps

    def share(r):
        inside = excess(grid, r) <= 0
        cuts = [optimize.brentq(excess, grid[k], grid[k + 1], (r,), 1e-15) for k in np.flatnonzero(np.diff(inside))]
        masses = np.diff(special.betainc(0.5, (dim - 1) / 2, np.array([0, *cuts, 1]) ** 2))
        return r * math.exp(-r * r / 2) * masses[0 if inside[0] else 1 :: 2].sum()

    def shape(r):
        inside = excess(grid, r) <= 0
        return inside[0], np.diff(inside).sum()

    radii, edges = np.linspace(0, 9, 600 + 100 * fineness), [0.0, 9.0]
    for low, high in pairwise(radii):
        if (before := shape(low)) != shape(high):
            edges.append(optimize.bisect(lambda r, before=before: 0.5 - (shape(r) == before), low, high, xtol=1e-14))
    # In high dimension the share changes within about 1/d of an edge.
    near = [edge + side / dim for edge in edges[2:] for side in (-1000, -30, 30, 1000) if dim > 10**5]
    edges = sorted(edges + near)
    parts = (
        integrate.quad(share, low, high, epsabs=1e-11, epsrel=1e-11, full_output=True)[0]
        for low, high in pairwise(edges)
    )
    return math.fsum(parts)
