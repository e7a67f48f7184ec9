"""The tolerances, limits and grid sizes of the float64 search for τ*, each with its reason.

v is the part of the smoothed student h that varies. A *share* is relative to the size that its comment names. Where a
comment gives only the purpose of a margin, the value is empirical, not derived.
Small multiples of EPS stay beside their formulas, where they count roundings.
"""

import numpy as np

# What is promised

TAU_RELATIVE = 1e-12
TAU_ABSOLUTE = 1e-22  # a residual of 1e-11 still has five digits in float64
KAPPA_RELATIVE = 1e-10  # a tenth of what is promised
KAPPA_PROMISED = 1e-9  # an estimate within this stands where ball arithmetic would take seconds to better it
KAPPA_ABSOLUTE = 5e-10  # half of what is promised; a minimum without curvature can be placed no better
CALLABLE_TAU = 1e-9  # of the target's squared norm: the most that a callable's τ* may be off, with a note
SAME_KAPPA = 1e-9  # two minimisers this close are one, to the promised accuracy
SAME_KAPPA_NEAR_ZERO = 1e-12  # the same where a relative distance means nothing
TIE = 1e-36  # wells whose depths agree to this share are tied
MOST_BALL_KAPPA = 12  # for an oscillating student with no closed form, whose every unit of t costs some milliseconds
CLOSED_BALL_FREQUENCY = 300  # κ × frequency up to which balls can follow a closed form within their points
MOST_BALL_NODES = 45_000  # of quadrature, in one pass in balls, with those of its smoothing: under four seconds
MOST_BALL_KINKS = 600  # of the teacher: to locate more can take balls many seconds, before any point is counted
FARTHEST_BALL_TIE = 1e15  # a tie beyond this κ takes balls many seconds to give up on
SHARPENING_BITS = 88  # for one well that float64 nearly settles: 26 digits
NEARLY_SHARP = 1e6  # how far float64 may fall short for that, which leaves four digits spare
BITS = 160  # 48 digits, which leaves twelve below a tie

# The range of float64

NORMS = 1e-135, 1e100  # of the teacher: its square, and that times any error, stay normal floats
LEAST_UNIT = 1e-100  # stands in for a smaller norm as the unit of v, so that HUGE is above an ordinary student
MAX_KAPPA = 1e95  # the cube of κx, for x up to 38, is still finite
MAX_CURVE_KAPPA = 1e80  # for a κ that the user gives: well within MAX_KAPPA
HUGE = 1e120  # of the target's norm: a cap on v under which squares are finite, and only the size of L matters
BELOW_HUGE = 1e110  # a scan of a growing student stops at this size, so that the cap does not flatten L
HUGE_LOSS = 1e200  # a cap on L and L′ under which their products with κ are finite
LARGEST, SMALLEST = 1e300, 1e-300  # stand in for ∞ and 0 where those would give NaN
UNDERFLOWING_SLOPE = 1e-290  # a closed form's slope below this may have lost its sign
FAR_KAPPA = 1e120  # stands for ∞ in a closed form: every Gaussian in κ has vanished there

# The loss at one κ

NEGLIGIBLE_MASS = 1e-21  # of the integral: a tail that is nine digits below the promised accuracy
MODEST_STUDENTS = (10, 10.0), (1e5, 12.0)  # up to such a multiple of the target's norm, so many deviations of x suffice
UNREPAIRED = 1e-8  # of the teacher's mean size: smaller values need not be right to their own last digits
MOMENT_ULPS = 16  # the rounding of a moment, in units of EPS times the teacher's norm
JITTER_SIGMAS = 3  # independent roundings add in quadrature, and this many deviations cover their sum
CLOSED_MOMENTS_FREQUENCY = 100  # from here on a teacher's quadrature rule costs more than its closed moments
RULE_MARGIN = 1.2  # v is tabulated this much beyond κx, so that the next κ needs no new table
RULE_DRIFT = 0.1  # of the narrowest panel: how far v's features may move before the rule is rebuilt
RULE_RADIUS = 1e-2  # the share by which κ may move on one rule at most
STEEP_RULE_RADIUS = 1e-4  # the same where v grows so fast that its mass lies beyond the bulk of x

# Step 1: the tails

# Fourfold steps cover the scales of ordinary formulas, and the last few tell a logarithm from a limit.
DISTANCES = np.concatenate([4.0 ** np.arange(-1, 24), [1e20, 1e30, 1e45, 1e60, 1e90, 1e135]])
PROBE_FACTORS = 1.0, 1.2361, 1.5279, 1.9443, 2.3820, 2.8541  # around each distance, spaced so as to fit no period
LEAST_DISTANCES = 4  # a callable must give numbers out to ±16, which covers the bulk of z
STEADY_SPREAD = 0.1  # of v's size: probes that differ by less do not oscillate
STEADY_GROWTH = 1.05  # between the last two distances; even log log |t| grows by 1.08
OSCILLATING_GROWTH = 3  # the same for probes that oscillate, whose size varies by chance
VISIBLE_GROWTH = 1e-30  # of v's size: a tail that is smaller at the last distance is taken as zero
SETTLED = 0.05  # of v's range: how near its limit v must be to count as there
STAYING_GAP = 0.9  # of the gap at the distance before: even one like t^(−1/10) falls faster
CLOSING_POWER = 0.8  # of 1/t: a gap that falls more slowly lingers
FAINTEST_FEATURE = 1e-12  # of v's size: a gap that stays below this may be rounding
SETTLED_ULPS = 8  # a gap of so many roundings of the limit is none
WINDOW_DEVIATIONS = 9  # a Gaussian window is cut off where it has fallen to 3e-18
WINDOW_CENTRES = 12, 24  # in widths: two windows that lie wholly on one side of 0
WINDOW_BEAT = 9  # width × slowest beat: the window then damps that beat to 3e-18
WINDOW_TONE = 12  # width × slowest frequency, where the beats are not known and may be slower
WINDOW_ERROR = 1e-13  # of v's size: averages that agree this well need no wider window
WINDOW_GROWTH = 4  # from one width to the next
WIDEST_WINDOW = 25  # no window beyond this is widened: v has to be tabulated out to 33 widths
WINDOW_PHASE = 8  # radians on a panel: 24 nodes integrate the square of such a wave to rounding
MOST_WINDOW_PANELS = 2e4  # bounds the work at two million values of v
WINDOW_MARGIN = 4  # the two windows' disagreement is only a sample of their error
SAME_FREQUENCY = 1e-9  # of the highest: frequencies this close differ by rounding, and make no beat

# Step 2: the range of κ

LEAST_KAPPA = 1e-10  # where grids begin, for a student no steeper than the target: below KAPPA_ABSOLUTE
MOST_STEEPNESS = 1e40  # a steeper student begins no lower, which bounds the length of the grid
SLOPED_SHARE = 1e-2  # of the κ at which L's curvature could undo its slope at 0, since that curvature is only sampled
LAST_SLOPED = 1e-3  # such a κ at most, so that κx stays among the samples
LEAST_SLOPED_RANGE = 1e-2  # a grid that begins there spans two decades at least
CERTAIN_SLOPE = 1e3  # times their errors: the least μ₁ and μ₁* that give L a slope at 0
LEAST_RANGE = 1e-6  # a grid spans six decades at least
BEYOND_SCALES = 1e7  # L − L(∞) is a series in 1/κ, so a well this far beyond every scale is shallower than 1e-14
FINEST_POLE = 1e-12  # the panels at a teacher's pole shrink without end, and those below this carry no weight
STRAY_KINK = 1e-12  # this near to one kink, another is the same one, misplaced by the rounding of a sum
UNSEEN_SLIVER = 1e-3  # κ × the width of the sliver between the two, up to which L hardly feels it
HOPELESS_NORM = 2  # L exceeds L(0) once ‖v‖ > 2‖target‖ + |v(0)|; this factor covers the rough rule for ‖v‖
HOPELESS_FLOOR = 1e-3  # of v's size: keeps that bound positive when the target is zero
LAST_PHASE = 1e12  # of t: beyond, a float loses the phase of a wave, and two waves may seem to cancel
HOPELESS_SIZE = 3  # |v| at a distance, over that bound, from which to start looking for the κ that meets it
SLOW_SIZE, SLOW_DISTANCES = 1.6, 8  # a smaller share serves too, at so many times the distance: nearer, for a logarithm
NORM_NODES, NORM_OFFSET = 77, 0.1  # the rough rule for ‖v‖: one node a deviation at least, and none at 0
NORM_TRIALS = 0.75 ** np.arange(12)  # the multiples of κ that are tried at once: the range ends at most a third late
NORM_STRIDE, MOST_NORM_ROUNDS = 4, 200  # κ rises by this factor, often enough to reach MAX_KAPPA

# Step 2: the scans

TABLE_MARGIN = 1.3  # v is tabulated this much beyond κx, to hold the stencil at the grid's end
MAX_GRID = 12_000_000  # points in all the scans of one search: a scan holds some tens of arrays of this length
PANEL_POINTS = 4  # so many cost as much as one panel of a rough teacher, whose nodes every scan spreads anew
STENCIL = 16  # points of the Lagrange interpolation by which a rough teacher's nodes reach the grid
STENCIL_GAIN = 10  # how much that interpolation can magnify rounding
OFF_NODE = 1e-14  # of a step: keeps a node off the grid, where the barycentric formula divides by zero
TRAPEZOID_POINTS = 6  # for each length of a feature: the trapezoid rule's error is then about exp(−12π)
INTERPOLATED_POINTS = 32  # the same where the student is interpolated
WEIGHTLESS, MOST_RELAXED = 5, 2  # in the last so many deviations, a wave may have so many times fewer points
WIDEST_STEP, WIDEST_INTERPOLATED_STEP = 0.1, 0.03  # in log x: the normal density itself needs these
NO_FEATURE = 1e3  # the relative length of a function that has none: any value beyond the widest step
INNERMOST = 1e-7  # the least |κx| on the grid: all below it is lumped into one weight
POLYNOMIAL_STRETCH = 0.015  # |κx| times v's rate, up to which its terms beyond the sixth power add under 1e-15
GATHERING_STEP = 0.3  # in log x, between the points that stand for that stretch: they then magnify rounding little
SCAN_NOISE = 2e-13  # of the grid's sums, relative to the sums of absolute values
DIRECT_PRODUCTS = 2e8  # multiplications in a correlation, beyond which the FFT repays its import and its noise
DIRECT_WAVE_PRODUCTS = 5e6  # the same for a student that oscillates, which needs many scans
MOST_DIRECT_PRODUCTS = 2e10  # the same where the FFT is too inexact: some seconds
FFT_RANGE = 1e6  # the FFT's rounding scales with the norms of its inputs, and may exceed the sums' by this much
BAND_RATIO = 12  # the band of x that gets a coarser grid ends this far below the reach
BAND_EDGE = 0.12  # in log x: the deviation of the normal distribution function by which two bands change over
BAND_OVERLAP = 2.8  # exp(8.5·BAND_EDGE): this far from the change, a band's share is below 1e-17
WIDEST_BAND_STEP = 0.01  # in log x: a panel of 32 such steps still resolves that change
BANDED_LENGTH = 0.02  # against a smooth teacher, one grid is cheaper for any student with a longer relative length
PLAIN_LENGTH = 0.25  # of that teacher's finest detail, if it is to count as smooth
LEAST_BAND_GAIN = 4  # from one band's step to the other's: with less, one grid is cheaper
SHARPEST_SCANNED = 0.015  # a feature's length over its distance from 0: for a sharper one, single κ are cheaper
SHARP_FEATURE = 0.05  # the same ratio, below which a feature gets κ of its own where it meets another
KINK_SHIFT = 1e-5  # in log κ, for a central difference of L′: it balances truncation and rounding
LAST_EDGE = 1.2e12  # a kink beyond this is too sharp for the spacing of floats there
MAX_POINTS = 5000  # single κ at such meetings: some seconds
MAX_POINT_PANELS = 700_000  # in the rules of all single κ: about four seconds
COARSE_STEP, FINE_STEP = 0.25, 0.04  # in log κ: everywhere, and while the student's features cross the bulk of x
FINE_RANGE = 1e3  # a feature at distance t has crossed that bulk by κ = 1000·t

# Step 2: a student that oscillates

FIRST_FREQUENCY = 12  # κ × frequency up to which every scan goes: a smooth teacher's transform has vanished by then
BELOW_WAVES = 0.75  # κ × frequency up to which the step that the normal density needs serves the waves too
LEAST_FINE_RANGE = 8  # a first scan that goes less far beyond that is cheaper than two
SLOW_FEATURE = 1.0  # the frequency that stands for a smoothed step or bump
PAST_SHAPING = 1.5  # κ over the distance at which a wave last changes its form
FREQUENCY_ROUNDING = 1e-9  # so that rounding in κ × frequency costs no further scan
HIGHEST_FREQUENCY = 6000  # the same product at most: the grid grows with it, to about half a minute
HOPELESS_FREQUENCY = 100  # where to give up if the teacher has detail beyond even the highest
DETAIL_PHASE = 10  # frequency × length beyond which a detail of the teacher has been passed
SWING_PHASE = 14  # frequency × gap between kinks: over two periods, so the last octave holds a whole swing of L
LAST_STRETCH = 0.8  # of a scan's last κ: from here on its values show what is left of a gap
STEEPER_THAN_KINKS = 0.25  # a gap that falls to this share, from half the last κ to there, falls faster than 1/κ³
STEEP_FALL = 0.8  # κ × (L − its limit) falls below this share over two thirds of an octave, where 1/κ² still rules
DEPARTURE_DEVIATIONS = 7  # in half a window: one that reaches κx = 120/frequency damps the waves to 1e-7
DEPARTURE_STEP = 0.25  # in t: the trapezoid rule is then exact for the square of a smoothed function
FAINTEST_DEPARTURE = 1e-6  # of the waves' size: a local mean this near its limit may be what the window leaks
SLOW_DEPARTURE = 0.6  # what is left at twice the distance: 0.5 of 1/t, and 0.71 of 1/√t
POWER_DOUBT = 0.05  # of the power of 1/t that two such distances give
CLOSE_TO_LIMIT = 1e-3  # of amplitude × target's norm: a well no further below the limit may have a rival far out
EASY_FREQUENCY = 1000  # κ × frequency that the scans reach within a second
SHALLOWEST_WELL = 1e-13  # of amplitude × target's norm: the depth that is lost in the scan's noise
FIRST_GROWING_KAPPA = 4.0  # where the first scan of one that also grows ends at most: each further one doubles κ
JUMP_KAPPA = 1e-2  # scans start here if a jump of the student at 0, which h lacks, makes its outline large at every κ
LONGEST_STRIDE = 4  # from one cheap scan's end to the next, where the search is sure to go on so far
LEAST_STRIDE = 1.2  # from one scan's end to the next, since a short scan costs nearly as much as a long one
MOST_GROWING_POINTS = 2_000_000  # in all its scans: about three seconds
HOPELESS_GRIDS = 2  # a well that seems to need so many times the points that are left is not tried
NORM_MARGIN = 1.1  # covers the errors of a sampled ‖v(κx)‖
NORM_STEP = 0.35  # in log κ, between such norms, which are smooth on that scale
NORM_SAMPLING = 0.02  # in log t, between the values of v that make them: some hundred fall on the bulk of x
NORM_INSIDE = 16  # they begin at κ over this, below which lies 5% of x
LAST_SAMPLED = 1e5  # times κ: how far out v is sampled. Beyond, the growth of its formula is trusted
SPLINE_DEGREE = 7  # interpolates a scan's values to about 1e-9

# Step 2: beyond the scans of a student that oscillates

COSTLY_FREQUENCY = 100  # κ × frequency from which a scan costs as much as all the far search
SEAM = 1.1  # the two overlap by this factor, so that no well falls between them
WINDOW_DAMPING = 11  # frequency × the deviation of the window's edge: exp(−11²/2) is 5e-27
PASSED_PHASE = 64  # frequency × the teacher's finest length: its product with the edge then leaks under 1e-20
MOST_WINDOW_WAVES = 3000  # panels on each side of that window: about 30 ms a value
GRADING = 4  # from one edge in x to the next, outside it: 24 nodes then integrate a logarithm to rounding
BRANCH_SHARE = 4  # a branch is sampled on that finest length over this, where 14 points resolve it
PHASE_ULPS = 4  # the rounding of a ripple's phase
LAST_RIPPLE = 1e11  # that phase at most: beyond, a whole ripple lies within the accuracy of κ*
DEPTH_STEP = 1e-3  # of κ: the step of the difference that gives the slope of such a ripple's depth
SLOPE_ULPS = 16  # the rounding of the teacher's derivative
NORMS_AHEAD = 1e3  # times κ: how far a tabulated far form is read for its size. Beyond, its growth is trusted
EVEN_RANGE, MOST_WIDENING = 12, 16  # in log κ: past so long a range only logarithms vary, and steps may widen so much
MOST_FAR_VALUES = 600  # about three seconds
RIPPLE_POINTS = 12  # on the shortest ripple
MOST_RIPPLE_TERMS = 200_000  # such points times ripples on one interval: they cost as much as its values of L
ZOOM = 6  # the parts of a longer interval
MODEL_POINTS = 13  # interpolate a power of κ to rounding, on an interval half as long as its distance from 0
SECANT_STEPS = 6  # towards the floors of all ripples at once, each of which gains over a digit

# Step 2: a student that is periodic in log |t|

LOG_PERIODS = 0.35, 70  # a shorter one drowns in the rounding of its phase, and a longer one runs past MAX_KAPPA
LAST_LOG_KINK = 1e8  # kinks that go on for ever would need every κ on its own
LOG_REFERENCE = 1e100  # values are compared with those a whole number of periods away, just beyond this
LOG_MISFIT = 1e-11  # of their range: the rounding of phases of some thousand radians

# Step 2: a student that is a function of s = log |t| far out

LOG_DISTANCES = np.array([1e58, 1e90, 1e135])  # where its form must have its values; the first is the least t needed
LOG_FORM_MISFIT = 1e-13  # of their size: the rounding of s, and of a formula that is not repaired
FIRST_LOG_KAPPA = 1e85  # well within MAX_KAPPA, so that no well falls between the scans and this search
LOG_WINDOW = -50, 4  # the log |x| that have weight: 2e-22 lies below, and the density underflows above
LAST_LOG = 1e100  # of s: where the octaves of a mesh end
LAST_LOG_WAVE, MOST_LOG_PANELS = 1e4, 50_000  # how far a wave in s is resolved, and in how many panels at most
BETWEEN_SAMPLES = 0.25  # of a second difference: twice what a parabola can exceed its samples by
LOG_PANEL_POINTS = 12  # values of L on the length of a feature: a panel holds up to 8 radians, and its square 16
SHARP_LOG_PANEL = 12  # a narrower panel is a feature that L feels all the while it crosses the window
MOST_LOG_VALUES = 3000  # of L, for each sign of κ: about a second

# Step 2: closed forms

HIGH_DEGREE = 12  # from this degree on, orthogonality cancels too many digits of a quadrature
MAX_WAVE_PAIRS = 400  # each pair of waves adds a term to L and a window to the grid
# Around each meeting of two frequencies L has a Gaussian well of width 1. The offset avoids its exact floor.
WELL_WINDOW = np.arange(-14, 14.01, 1 / 16) + 1 / 64
POLYNOMIAL_GRID = 1e-12, 1e12, 40_000  # from, to and points: steps of 0.14% separate the wells of a high degree
BOUNDED_GRID = 1e3, 1000  # how far beyond the last window, and in how many points; only Gaussian tails lie there
GROWING_GRID = 1e30, 3000  # the same with polynomial factors, which can put a well far out
CLOSED_NOISE = 1e-9  # of a closed form's value in float64, which only selects the wells to refine

# Step 2: from slopes to brackets

MOST_WELLS = 40  # only the deepest are refined
MOST_UNSEEN = 1e-5  # of the activations' variation: the noise under which a slope may pass for zero
NEAR_ZERO = 1e-7  # a stretch of κ this narrow around 0 may hide its slope, for refinement settles it
GUESS_NEIGHBOURS = 4  # slopes on each side of a bracket that join the polynomial whose root is the first guess
GUESS_STEPS = 3  # of Newton's method on that polynomial, from a secant's guess

# Step 2: many students of one family

COHORT = 100  # students at most: the arrays of more would leave the cache
LEAST_COHORT = 4  # fewer do not repay the work that they share

# Step 3: refinement

MOST_NEWTON_STEPS = 200  # enough for bisection alone to reach rounding, several times over
STUCK_AT_END = 1e-3  # of a bracket: an iteration this close to an end suggests that the minimum is beyond it
SHORT_STEP = 1e-5  # of a bracket: L is a parabola over so short a step, which can be taken without a new value
SHORT_STEP_KAPPA = 1e-13  # the share of κ that such a step may leave open
SHORT_STEP_LOSS = 0.1  # the share that it may add to the error of L
AT_FLOOR = 1e-12  # of κ: after a step this short in ball arithmetic, the parabola's floor is the well's
LONG_REACH = 4.5  # deviations of x: beyond, the weight is so small that float64 is as good as long doubles
LONG_OPTIMISM = 100  # long doubles can gain this much beyond their digits, for their slopes come from no table
ROUGH_TAILS = 1e-10  # of v's size: tails with a larger error came from windows that disagree, not from rounding
INNER_RATIO, LEAST_INNER = 8, 3  # the spacing and least number of the κ at which balls look for wells around 0
SMALL_KAPPA = 0.05  # below this the absolute tolerance leaves κ* under eight digits, so balls are worth their cost
PLAIN_PANELS = 120  # of the teacher: with more, balls take seconds, too long for digits that are not promised
PLAIN_NORM = 1e-60  # of the student's slope: the same for a smaller target, which balls need hundreds of bits to see
STEEP_ORIGIN = 1e6  # of σ's size near 0: the same for a student whose h(0) is so large, as that of exp(6·silu(x)) is
ZERO_KAPPA_UNIT = 1e-2  # of target's norm over student's slope: the size against which κ* = 0 is judged

# The best output scale

FAINTEST_RESCALED = 1e-90  # of the teacher's norm, or of 1: below it, a damped wave no longer has its true amplitude
LEAST_VANISHING_KAPPA = 1e-6  # where grids begin if h(0) = 0: a table of h has ten digits left there
BLIND_KAPPA = 0.2  # up to here such a student may be lost in rounding, as one that starts like t¹⁰ is
TAYLOR_PHASE = 2.0  # radians on each side of 0: 24 points resolve such a wave to rounding
CEILING_GRID = 0.5, 1e135, 700  # from, to and points at which a growing student is held against a ceiling
LEAST_HORIZON = 1e10  # a student that overflows before this grows faster than t³⁰
NEARER_POWER = 0.75  # the shape far out is read at the horizon, and again at this power of it
POWER_MISFIT = 1e-3  # of its size: a logarithm is this close to a power over the probes, but a wave is not
STEADY_POWER = 1e-6  # a larger change between the two readings shows a logarithm
DRIFT_LEFT = 1e-2  # of a smaller change: what a term of lower order can leave at the farther reading
SIMPLE_DEGREE = 12  # a degree is compared with the fractions up to this denominator
SAME_DEGREE = 1e-13  # the rounding of a degree that is read from values
LEAST_WAVE_DEGREE = 0.25  # the growth of waves is rounded to a half-integer, so a lower one counts as none
LIMIT_ABSOLUTE = 1e-20  # of the target's squared norm: what is promised of a tiny limit, which balls cannot sharpen
POWER_REACH = 5  # half the deviations beyond its peak at which |x|^2p times the density has vanished
GRADED_EDGES = 0.25 ** np.arange(30)  # of panels towards the branch point of |x|^p
AT_LIMIT = 1e-5  # of the target's squared norm: a scan that ends this near the limit has passed every scale

# The finite κ of an infimum that is not attained

FARTHEST_FINITE = 1e90  # within MAX_KAPPA
FARTHEST_FREQUENCY = HIGHEST_FREQUENCY / 2  # κ × frequency, for a student that oscillates
FARTHEST_AT_LEAST = 8.0  # so that even a fast student gets a few trials
MOST_STRIDE = 1e4  # from one trial to the next, in case the gap closes faster than 1/κ
INWARD_STRIDE = 4  # the same towards κ = 0, where a longer one would make the scale needlessly large
APPROACH_TRIALS, LEAST_APPROACH = 5, 0.97  # over so many trials the gap must fall to this share, as even 1/log κ does
GAP_MARGIN = 1.1  # a gap that is printed with two digits must not be rounded down

# Exact forms and correct digits

PERFECT_FIT = 1e-26  # of the target's squared norm: a residual that is rounding alone
EXACT_ERRORS = 4  # an exact form must lie within so many errors of the search's value
EXACT_RELATIVE, EXACT_ABSOLUTE = 1e-13, 1e-28  # further slack on τ*, below what is promised
SAME_SCALE = 1e-8  # a ratio of scales this near κ* is worth an exact comparison
SAME_ROOT = 1e-6  # the same for a root of L′, which may be multiple and so poorly placed
ROOT_BITS = 1000  # tells L at a root from L at the nearest offset, 2⁻³⁹⁸, where it differs by the square
ROOT_OFFSETS = range(10, 400, 2)  # L(0) is compared with L(±2⁻ᵏ), closer than the search can see
IDENTITY_BITS = 2000  # two formulas that agree to 600 digits at unrelated points are the same
DECIDING_DIGITS = 12  # from so many correct digits on, they place κ* better than the search
DECIDED_KAPPA = 1e-11  # the relative error of κ* that they leave

# The default κ of a curve

CURVE_MARGIN = 2.5  # of the farthest minimiser: shows L rising beyond it
CURVE_RANGE = 4.0  # with no minimiser to go by: an ordinary activation has saturated by then
WIDEST_CURVE = 20  # for an infimum that is not attained: a wider plot would show only the asymptote
CURVE_POINTS = 201  # smooth on a plot, and odd, so that κ = 0 is among them
CURVE_CLOSE_UP = 1e-4, 0.3, 20  # from, to and points, as shares of a minimiser: shows a narrow well on a log scale

# Hypotheses

MOMENT_ERRORS = 8  # a moment of the student is told from zero beyond so many of its errors
ZERO_MEAN = 1e-15  # of v's size: a mean that is rounding alone
STRAIGHT = 1e-6  # of v's size: no error excuses a larger curvature
BULK_PROBES = np.array([0, -0.7, 0.4, 1.1, -2.3, 3.1])  # 0, and then points that have no symmetry
