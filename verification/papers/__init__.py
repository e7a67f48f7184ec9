"""Run a paper's claims, and write the report."""
