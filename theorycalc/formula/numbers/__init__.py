"""One module for each arithmetic in which a formula can be evaluated."""
