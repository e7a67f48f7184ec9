import numpy as np
import pytest

from theorycalc.gaussian.quadrature.panels import Panels, panel_rule


@pytest.mark.parametrize("order", [1, 2, 8, 20, 24, 40])
def test_panels_integrate_and_interpolate_polynomials(order):
    edges = np.array([0, 0.3, 1])
    nodes, weights = panel_rule(edges, order)
    for degree in range(2 * order):
        assert weights @ nodes**degree == pytest.approx(1 / (degree + 1), rel=1e-14)
    panels, points = Panels(edges, order), np.linspace(0, 1, 17)
    values = panels.interpolation(points).evaluate(panels.nodes ** (order - 1))
    assert values == pytest.approx(points ** (order - 1), abs=1e-12)
