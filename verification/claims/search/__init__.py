"""The search for a counterexample. It reads many cases quickly, and decides nothing by itself."""
