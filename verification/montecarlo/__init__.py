"""The Monte Carlo engine: back ends, random streams, blocked estimators and agreement tests.

A simulation is written once, against a ``Backend``::

    backend = get_backend("numpy", "float32")                                    # backends.py
    f = activation.on(backend.xp)
    estimate = estimate_mean(                                                    # estimates.py
        lambda stream, count: f(stream.normal(count)), 10**7, backend=backend, seed=0
    )
    compare(estimate, 0.3989, quantity="E f").verdict                            # agreement.py

``blocks.py`` has the map and the sum beneath ``estimate_mean``, ``threads.py`` the limits on threads, ``streams.py``
the random numbers, ``memory.py`` the guard on sizes, and ``intervals.py`` binomial, bootstrap and slope intervals.
``verdicts.py`` has the base of every check's record.
"""
