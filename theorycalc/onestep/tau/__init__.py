"""τ* and κ*: the global minimum of the loss L(κ) in equation (2.6) of Ba et al."""
