"""The two predictions written as they are derived, with no care for speed or rounding, and no code of the package."""

import mpmath as mp
import numpy as np
import scipy.linalg


def small_step(mu1, mu2, teacher_mu1, teacher_mu2, *, psi1, psi2, ridge, eta, noise_std=0):
    """R₀, R₁ and δ by bisection and difference quotients, with digits to spare."""
    with mp.workdps(120):
        a, b, signal, floor, noise = (mp.mpf(v) ** 2 for v in (mu1, mu2, teacher_mu1, teacher_mu2, noise_std))
        psi1, psi2, ridge, eta = map(mp.mpf, (psi1, psi2, ridge, eta))

        def m(t):
            return (mp.sqrt((t + psi2 - 1) ** 2 + 4 * t) - (t + psi2 - 1)) / (2 * t)

        def companion(t):
            return m(t) + (psi2 - 1) / t

        def slope(f):
            return (f(t * (1 + mp.mpf("1e-30"))) - f(t * (1 - mp.mpf("1e-30")))) / (t * mp.mpf("2e-30"))

        low, high = ridge, ridge + 2 * psi2 * (a + b) / psi1
        for _ in range(130):
            k = mp.sqrt(low * high)
            low, high = (k, high) if 1 - ridge / k < (psi2 - k / a * companion((b + k) / a)) / psi1 else (low, k)
        t, r = (b + k) / a, k / a
        gamma = (psi2 - 2 * r * companion(t) - r * r * slope(companion)) / psi1

        def risk(step):
            overlap = step**2 * a * signal
            norm = overlap + step**2 * a * (signal + floor + noise) / psi1

            def q(t):
                return m(t) - m(t) ** 2 * overlap / (1 + m(t) * (1 + norm))

            return (floor + signal * (t * q(t) - r * (q(t) + t * slope(q))) + noise * gamma) / (1 - gamma)

        return float(risk(0)), float(risk(eta)), float(risk(0) - risk(eta))


def midpoints(low, high, step):
    nodes = np.arange(low + step / 2, high, step)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


def large_step(student, slope, teacher, *, psi1, psi2, ridge, eta, dim, steps=(0.1, 0.1, 0.01)):
    """The noiseless R₁ on uniform grids, whose ``steps`` are those of κ, α and z."""
    (kappa, p), (alpha, pi), (z, dz) = midpoints(0, 6, steps[0]), midpoints(0, 5, steps[1]), midpoints(-7, 7, steps[2])
    fine, mass = midpoints(-8, 8, 1e-4)
    mu1, star, power = mass @ slope(fine), mass @ (fine * teacher(fine)), mass @ teacher(fine) ** 2
    norm = np.sqrt(star**2 + power / psi1)
    gamma = eta**2 * alpha**2 * (mass @ slope(fine) ** 2 - mu1**2) / psi1
    rho, feedback = 1 + gamma * power, eta * mu1**2

    m0, m1, r = np.empty((3, len(kappa), len(alpha)))
    for k in range(len(alpha)):
        g = student(eta * mu1 * norm * alpha[k] * kappa[:, None] + np.sqrt(rho[k]) * z)
        m0[:, k], m1[:, k] = g @ dz, g @ (z * dz) / np.sqrt(rho[k])
        r[:, k] = g**2 @ dz - m0[:, k] ** 2 - rho[k] * m1[:, k] ** 2
    close, share = midpoints(-7, 7, 1e-3)
    h = star / norm * kappa[:, None] + np.sqrt(1 - (star / norm) ** 2) * close
    odd = (teacher(h) - teacher(-h)) / 2
    t0, t1 = odd @ share, odd @ (close * share)
    t2 = (teacher(h) ** 2 + teacher(-h) ** 2) @ share / 2 - t0**2 - t1**2
    y = teacher(z)

    def minimum(t, w, q, f):
        for _ in range(5000):
            omega = p * (w + t)
            a = np.sqrt(omega)[:, None] * m1
            ell, v = scipy.linalg.eigh(psi2 * (a * pi * q * gamma) @ a.T, np.eye(len(p)) + psi2 * (a * pi * q) @ a.T)
            damping = 1 / (1 + (ell * f)[:, None] * y**2 / psi1)
            first = damping @ (y**2 * dz)
            before, f, b = np.concatenate([w, q, f]), 1 / (1 + ell * first), v.T @ a
            mixed = b * f[:, None] * (1 + first[:, None] * gamma)
            w = 1 / (1 + psi2 / psi1 * (r + a * (v @ mixed) / omega[:, None]) @ (pi * q))
            q = 1 / (ridge + omega @ r + (b * mixed).sum(axis=0))
            if np.abs(np.concatenate([w, q, f]) / before - 1).max() < 1e-9:
                break
        else:
            raise AssertionError("the plain iteration did not converge")
        pull = psi1 * (damping @ (y * z * dz)) ** 2 / (f * first)
        along = (1 + psi1 * (dz @ (y * z)) ** 2 / (dz @ y**2)) / (1 + ell * (damping @ (y**2 * z**2 * dz)) + pull)
        a0, spike = np.sqrt(omega)[:, None] * m0 * np.sqrt(pi * q), kappa[:, None] * a
        zeta = np.sqrt(f)[:, None] * b * alpha * np.sqrt(pi * q)
        c = np.eye(len(q)) - feedback * (2 - feedback) * zeta.T @ zeta
        kernel = np.eye(len(p)) + psi2 * dim * a0 @ np.linalg.solve(c, a0.T) + psi2 * (spike * pi * q * rho) @ spike.T
        tau = np.sqrt(omega) * t0
        return omega @ t2 + along @ (v.T @ (np.sqrt(omega) * t1)) ** 2 + tau @ np.linalg.solve(kernel, tau), (w, q, f)

    _, state = minimum(0, np.ones(len(p)), np.ones(len(pi)), np.ones(len(p)))
    step = 3e-3 * state[0].min()
    return (minimum(step, *state)[0] - minimum(-step, *state)[0]) / (2 * step)
