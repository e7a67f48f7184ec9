"""The ``theorycalc`` command: arguments, output formats, plots and table input."""
