"""Reference values, and the definitions written out plainly."""

import itertools
import json
from pathlib import Path

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())


def gamma(kind, a, s):
    products = [x * k for x, k in zip(a, s, strict=True)]
    return sum(products) if kind == "mixed" else max(products)


def by_definition(kind, a, T):
    """(d_max, f_max, G) from every s in a box that holds all those with γ(s) ≤ T."""
    box = [(s, gamma(kind, a, s)) for s in itertools.product(*(range(int(T / x) + 2) for x in a))]
    kept = [s for s, value in box if value < T]
    used = {i for s in kept for i, k in enumerate(s) if k}
    return len(used), max(max(s) for s, value in box if value <= T), sum(2 ** sum(s) for s in kept)


def counts(result):
    return result.d_max, result.f_max, result.G
