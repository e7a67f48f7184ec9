"""Whether an activation is odd, bounded, Lipschitz or smooth: the properties that the theorems assume.

These are judged from samples near each kink and far out on the line. They are evidence, not proofs.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import calculus, tree
from theorycalc.gaussian.activation import Activation, ActivationLike, as_activation
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, survey
from theorycalc.gaussian.quadrature.landmarks import landmarks
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.stable_values import Careful

_SCATTER = 1 + (np.arange(1, 17) * 0.6180339887498949) % 1  # no period divides these
_STENCIL = np.array([-1.3, -0.3, 0.7, 1.7])


class Traits:
    def __init__(self, f: Activation, mesh: Mesh | None = None) -> None:
        self.f, self._mesh = f, mesh

    @property
    def mesh(self) -> Mesh:
        self._mesh = self._mesh or survey(self.f, -REACH, REACH, (-BULK, BULK))
        return self._mesh

    @cached_property
    def _landmarks(self) -> tuple[Array, Array]:
        """Kinks and poles. A formula whose guards are all affine states them outright, and needs no mesh."""
        if self._mesh is None and self.f.expr is not None and not (marks := landmarks(self.f.expr)).guards:
            return np.array(list(marks.roots)), np.array([x for x, kind in marks.roots.items() if kind != "kink"])
        return self.mesh.kinks, self.mesh.poles

    @property
    def kinks(self) -> Array:
        """The points where it may not be analytic."""
        return self._landmarks[0]

    @cached_property
    def _values(self) -> Callable[[Array], Array]:
        return Careful(self.f) if self._mesh is None else self._mesh.function

    @cached_property
    def _waves(self) -> list[tree.Expr]:
        nodes = tree.nodes(self.f.expr) if self.f.expr is not None else []
        return [node for node in nodes if node.op in ("sin", "cos", "floor") and node.symbols]

    @cached_property
    def _far_sizes(self) -> Array:
        return np.abs(self._values(_FAR))

    @cached_property
    def parity(self) -> int:
        """+1 for an even function, −1 for an odd one, and 0 for neither."""
        if self.f.expr is not None and (sign := calculus.parity(self.f.expr)):
            return sign
        edges = np.unique(np.abs(self.mesh.edges[np.abs(self.mesh.edges) <= BULK]))
        wide = np.diff(edges) > 1e-7
        x = (edges[:-1, None] + np.diff(edges)[:, None] * (_SCATTER[:4] - 1))[wide].ravel()
        right, left = self.mesh.function(x), self.mesh.function(-x)
        tolerance = 1e-12 * (np.abs(right) + np.abs(left) + np.median(np.abs(right)))
        return next((sign for sign in (1, -1) if (np.abs(right - sign * left) <= tolerance).all()), 0)

    @cached_property
    def bounded(self) -> bool:
        return not (self._rough(0) or self._grows(0))

    @cached_property
    def jumps(self) -> bool:
        """Whether it is discontinuous somewhere."""
        return self._rough(1, factor=500)

    @cached_property
    def lipschitz(self) -> bool:
        return not (self._rough(1) or self._grows(1))

    @cached_property
    def smooth(self) -> bool:
        """Whether its first three derivatives exist and are bounded."""
        if self._rough(3) or not self.lipschitz:
            return False
        if all(calculus.affine_parts(node.args[0]) for node in self._waves):
            return True
        third = self.f.derivative().derivative().derivative()
        return not _increases(np.abs(third(_far(1e3, 1e6))))

    def _rough(self, order: int, factor: float = 1.2) -> bool:
        """Whether the difference quotient of this order grows as its stencil closes in on a kink."""
        kinks = self._landmarks[order == 0][:, None, None]
        if not len(kinks):
            return False
        kinks = kinks[np.argsort(np.abs(kinks[:, 0, 0]))[:50]]
        found = self.f.expr is None
        steps = np.array([1e-3, 1e-4] if order == 3 else [1e-5, 1e-8] if found else [1e-8, 1e-11])[:, None]
        steps = steps * np.maximum(np.abs(kinks), 1) if order < 3 else steps + 0 * kinks
        with np.errstate(all="ignore"):
            values = self._values(kinks + steps * _STENCIL)
            differences = np.abs(np.diff(values, order)).max(axis=2)
            quotients = differences / steps[..., 0] ** order
            above_noise = differences[:, 1] > 100 * EPS * np.abs(values[:, 1]).max(axis=1)
            return bool((above_noise & (quotients[:, 1] > factor * quotients[:, 0])).any() or np.isinf(values).any())

    def _grows(self, order: int) -> bool:
        """Whether the function, or its slope, is larger very far out than far out."""
        if self.f.expr is None:
            x = _far(40, 300)
            return _increases(np.abs(self.f(x) if order == 0 else self.f.derivative()(x)), 1.5 if order else 1.1)
        if order and self._waves:
            return _increases(np.abs(Careful(self.f.derivative())(_FAR)))
        # Without oscillation, the slope far out behaves like the value over the distance.
        return _increases(self._far_sizes / np.abs(_FAR) ** order)


def _far(near: float, far: float) -> Array:
    return np.outer([near, far], np.concatenate([_SCATTER, -_SCATTER]))


_FAR = _far(1e15, 1e30)


def _increases(sizes: Array, factor: float = 1.15) -> bool:
    """Whether the second row of samples is clearly larger than the first. Oscillating ones need a wider margin."""
    if not np.isfinite(sizes).all():
        return True
    top, bottom = sizes.max(axis=1), np.sort(sizes, axis=1)[:, -8]
    return bool(top[1] > (factor if bottom[1] > 0.98 * top[1] or factor < 1.15 else max(factor, 1.8)) * top[0])


def traits(f: ActivationLike, mesh: Mesh | None = None) -> Traits:
    """The activation's traits, each worked out when it is first read."""
    return Traits(f if isinstance(f, Activation) else as_activation(f), mesh)
