"""How sweeps scale: with a second worker, and to 10,000 cells."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import verification as vf
from benchmarks.harness import best_time, peak_memory, report, speedup

W = np.random.default_rng(0).standard_normal((2, 30)) / 30**0.5
COSTLY = {"fixed": {"w": W[0], "u": W[1], "samples": 8_000_000}, "repeats": 16}
CHEAP = """
import verification as vf
table = vf.sweep("complexity", fixed=dict(kind="mixed", a="i"), grid=dict(T=[2 + k / {cells} for k in range({cells})]),
                 out={out!r}, workers=2)
assert len(table) == {cells} and table.failure.isna().all()
"""


def cheap_sweep(cells):
    """The wall time and peak memory of a whole process that stores so many new cells."""
    memory = []

    def run():
        with tempfile.TemporaryDirectory() as folder:
            memory.append(peak_memory(CHEAP.format(cells=cells, out=str(Path(folder, "results.sqlite")))))

    return best_time(run, 2), max(memory)


def main():
    vf.sweep("estimate_gradient", fixed=COSTLY["fixed"] | {"samples": 1000})
    # Taking turns keeps a change in the machine's speed from favouring either side.
    turns = [
        [best_time(lambda k=k: vf.sweep("estimate_gradient", **COSTLY, workers=k), 1) for k in (1, 2)] for _ in range(3)
    ]
    one, two = np.min(turns, axis=0)
    met = [speedup("two workers against one, on compute-bound cells", one, two, 1.7)]

    (start, _), (half, small), (whole, large) = (cheap_sweep(cells) for cells in (2, 5000, 10_000))
    growth = (whole - start) / (half - start)
    measured = f"{half - start:.2f} s for 5,000 and {whole - start:.2f} s for 10,000 after start-up: {growth:.2f}x"
    met.append(report("time on cheap cells", measured, "at most 2.4x", growth <= 2.4))
    measured = f"{small:.0f} MB for 5,000 and {large:.0f} MB for 10,000, with the table"
    met.append(report("memory on cheap cells", measured, "within 10%", large <= 1.1 * small))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
