"""The command's entry point, which imports almost nothing, so that even an early Ctrl-C ends cleanly."""

import sys


def run() -> None:
    try:
        from theorycalc.cli import main

        main.run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
