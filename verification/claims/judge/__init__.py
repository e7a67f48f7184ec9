"""The judgement of one case, in ball arithmetic, so that rounding cannot sway it."""
