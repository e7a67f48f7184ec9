"""Orders of growth: whether one constant C gives f ≤ C·g on a whole domain."""
