"""Expectations by sampling, for their own sake and as a check of calculated ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.progress import Progress
from theorycalc.core.text import plain
from theorycalc.formula.assignments import At
from theorycalc.gaussian.expectations.calculate import blank_result
from theorycalc.gaussian.expectations.existence import existence_notes
from theorycalc.gaussian.expectations.problem import DomainLike, Request, Texts
from theorycalc.gaussian.expectations.result import Expectation
from theorycalc.language.floats.batch import Batch
from theorycalc.language.floats.evaluate import new_reading
from theorycalc.language.laws import means_of
from theorycalc.language.parts import Part
from verification.montecarlo.agreement import Agreement, compare, compare_proportion
from verification.montecarlo.backends import Backend, get_backend
from verification.montecarlo.blocks import check_samples
from verification.montecarlo.estimates import Estimate, stack
from verification.montecarlo.streams import check_seed
from verification.simulations.expectations.estimates import Sampling
from verification.simulations.expectations.integrand import is_indicator

MAX_CASES = 2000
_CHECKED_CASES = 8


def sample_expectation(
    formula: str,
    domain: DomainLike = (),
    *,
    given: Texts = (),
    at: At = None,
    samples: int | None = None,
    seed: int = 0,
    dtype: str | None = None,
    backend: str = "numpy",
    progress: Progress | None = None,
) -> Expectation:
    """The expectation of a formula by Monte Carlo, with a standard error.

    It reaches what `theorycalc.expectation` does not, such as the norm of a random matrix. A long normal or unit vector
    is drawn only in the directions that the formula looks along, where that is possible.

    Parameters
    ----------
    formula, domain, given, at
        As in `theorycalc.expectation`. Every parameter needs a value. All cases share their random numbers.
    samples : int, optional
        For each mean in each case. The default is a million, or fewer where each sample is a lot of work.
    seed : int, optional
        One seed gives one result.
    dtype : {"float64", "float32"}, optional
        Of the samples, which are always summed in float64. The default is float64, except that a long run of one case
        takes the quicker float32 where a bound shows that rounding moves the mean by under a quarter of its standard
        error.
    backend : {"numpy", "cupy"}, optional
        Where they are drawn.
    progress : callable, optional
        Called with the work done and the whole.

    Returns
    -------
    Expectation
        Its ``error`` is a standard error. A note says when heavy tails or rare events make that unreliable.

    Raises
    ------
    InputError
        If the text cannot be read, a parameter has no value, or the expectation is shown not to exist.
    AccuracyError
        If some samples have no value, or one sample is too large.

    Examples
    --------
    >>> import verification as vf
    >>> found = vf.sample_expectation("norm(G)", "G ~ N(0,1)^(n,n)", at={"n": 3}, samples=50_000)
    >>> round(found.value, 1)
    2.5
    """
    checks.callback("progress", progress)
    count = None if samples is None else check_samples(samples)
    problem = Request.read(formula, domain, given, at)
    sampling = Sampling(count, check_seed(seed), get_backend(backend, "float64" if dtype is None else dtype))
    # Cases share their random numbers, so their differences are much finer than their standard errors.
    sampling.may_narrow = dtype is None and problem.points.count == 1
    if missing := problem.missing(problem.quantity.formula):
        raise InputError(f"sampling needs numbers, so use at to set {', '.join(missing)}.")
    if problem.points.count > MAX_CASES:
        raise InputError(f"at gives {problem.points.count:,} cases, and up to {MAX_CASES:,} are sampled.")
    cases = _cases(problem, sampling)
    notes = existence_notes(problem, problem.quantity.formula)
    estimate = _estimate(problem, sampling, cases, range(len(cases)), progress)
    doubtful = ~(estimate.reliable & (estimate.stderr.max(axis=(1, 2), keepdims=True) > 0)).all(axis=(1, 2))
    if doubtful.any():
        place = problem.points.described(int(np.argmax(doubtful)))
        notes += (f"heavy tails, rare events or too few samples may make the standard error far too small{place}.",)
    result = blank_result(problem)
    return replace(
        result,
        value=problem.shaped(estimate.value),
        error=problem.shaped(estimate.stderr),
        method="sampling",
        samples=int(estimate.samples.min()),
        notes=(*result.notes, *notes),
    )


def check_expectation(
    result: Expectation, *, samples: int | None, seed: int, backend: Backend, progress: Progress | None = None
) -> Agreement:
    """Set a calculated value beside samples of the formula as it was written. Of many cases, eight are checked."""
    problem = result.problem()
    formula, points = problem.quantity.formula, problem.points
    if missing := problem.missing(formula):
        raise AccuracyError(f"sampling needs a value for {', '.join(missing)}.")
    sampling = Sampling(samples, seed, backend, key="verify")
    chosen = np.unique(np.linspace(0, points.count - 1, _CHECKED_CASES).round().astype(int)).tolist()
    estimate = _estimate(problem, sampling, _cases(problem, sampling), chosen, progress)
    shape = (points.count, *estimate.value.shape[1:])
    expected, error = (np.reshape(array, shape)[chosen] for array in (result.value, result.error))
    if (
        expected.size == 1
        and isinstance(formula, Part)
        and formula.kind == "mean"
        and is_indicator(formula.operands[0])
    ):
        trials = int(estimate.samples.item())
        return compare_proportion(round(estimate.value.item() * trials), trials, expected.item())
    entries = [str([k + 1 for k, n in zip(i, shape[1:], strict=True) if n > 1] or "") for i in np.ndindex(shape[1:])]
    varied = [name for name in points.varied() if name in points.scope.extents]
    places = [plain({name: points.numbers(name)[k] for name in varied}, 4) or f"case {k}" for k in chosen]
    labels = [f"{place if points.shape else 'value'} {entry}".strip() for place in places for entry in entries]
    own = np.shape(result.value)[len(points.shape) :]
    index = np.arange(expected.size).reshape((len(chosen), *own) if points.shape else own)
    picked = np.unravel_index(index, expected.shape)
    return compare(estimate.at(picked), expected[picked], labels=labels, bias=error[picked])


def _cases(problem: Request, sampling: Sampling) -> dict[int, tuple[Batch, int]]:
    """The batch of each case, and its place there."""
    batches = problem.batches(new_reading(rules={"mean": sampling}))
    return {number: (batch, row) for rows, batch in batches for row, number in enumerate(rows.tolist())}


def _estimate(
    problem: Request,
    sampling: Sampling,
    cases: dict[int, tuple[Batch, int]],
    numbers: Sequence[int],
    progress: Progress | None,
) -> Estimate:
    """A stack over the cases. The standard errors of several means are added, which can only overstate the whole."""
    formula, found = problem.quantity.formula, []
    is_single = len(numbers) == 1 and len(means_of(formula)) == 1
    sampling.progress = progress if is_single else None
    for done, number in enumerate(numbers, 1):
        batch, row = cases[number]
        sampling.estimates.clear()
        with np.errstate(all="ignore"):
            noisy = batch.alone(np.array([row]))(formula)
        if not np.isfinite(noisy.value + noisy.error).all():
            raise AccuracyError(
                f"the samples give {problem.quantity.label} no value{problem.points.described(number)}."
            )
        means = list(sampling.estimates.values())
        whole = Estimate(
            value=noisy.value[0],
            stderr=noisy.error[0],
            samples=min((mean.samples for mean in means), default=0),
            reliable=all(mean.reliable for mean in means),
            skew=max((mean.skew for mean in means), default=0.0),
            rounding=max((np.max(mean.rounding) for mean in means), default=0.0),
        )
        found.append(whole)
        if progress and not is_single:
            progress(done, len(numbers))
    if len({each.value.shape for each in found}) > 1:
        raise InputError("the result is an array whose size differs between the cases. Give its size one value.")
    return stack(found)
