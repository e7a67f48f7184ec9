"""The large-step prediction against simulation at d = 400: within 5% plus three standard errors in every cell."""

import sys

import theorycalc as tc
import verification as vf
from benchmarks.harness import report

# A student, a teacher, ψ₂, η/√N and the noise.
PAIRS = [
    ("erf", "erf", 2, 2, 0),
    ("tanh", "tanh", 2, 4, 0),
    ("sin", "tanh", 1, 1, 0.3),
    ("hardtanh", "relu", 1, 2, 0),
    ("tanh(20*x)", "tanh", 1, 0.5, 0),
    ("softsign", "sign", 1, 4, 0.3),
    ("tanh", "gelu", 1, 1, 0),
]
GRID = {"psi1": [0.5, 1, 4, 16], "ridge": [0.001, 0.1, 10], "dim": 400, "large_step": True, "center": True}


def main():
    met = []
    for student, teacher, psi2, eta, noise_std in PAIRS:
        options = {**GRID, "psi2": psi2, "eta": eta, "noise_std": noise_std}
        predicted = tc.onestep.learning_curve(student, teacher, **options).r1
        simulated = vf.onestep.simulate_curve(student, teacher, repeats=10, **options)
        gap = (predicted - simulated.r1).abs()
        relative, used = gap / simulated.r1, gap / (0.05 * simulated.r1 + 3 * simulated.r1_stderr)
        measured = f"median {relative.median():.1%}, worst {relative.max():.1%}; {used.max():.2f} of the allowance"
        met.append(report(f"{student} / {teacher}, {len(gap)} cells", measured, "1", used.max() <= 1))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
