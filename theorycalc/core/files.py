"""Output files, which appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from theorycalc.core.errors import InputError, quoted


def writable(path: str | os.PathLike[str]) -> Path:
    """The path, once it is clear that a file can be made there. Call this before the work, not after."""
    target = Path(path).expanduser()
    name = quoted(str(path))
    try:
        if target.is_dir():
            raise InputError(f"cannot write {name}: it is a folder. Give a file name.")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {name}: the folder {quoted(str(target.parent))} does not exist.")
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror}.") from None
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {name}: the folder is not writable.")
    return target


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; on success it replaces ``path`` in one step."""
    target = writable(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {quoted(str(path))}: it is not an ordinary file.")
    scratch = target.with_name(f".theorycalc-{os.getpid()}-{os.urandom(4).hex()}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {quoted(str(path))}: {error.strerror or error}.") from None
    finally:
        scratch.unlink(missing_ok=True)
