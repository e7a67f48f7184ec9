"""The SQLite file that holds a sweep's finished cells."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import theorycalc
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.files import writable
from verification.experiments.cells import Outcome
from verification.experiments.plans import Cell

APPLICATION_ID = int.from_bytes(b"thca")
FORMAT_VERSION = 1

# The journal is SQLite's default one: a write-ahead log would be a second file, and fails on network disks.
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS cells (
    key TEXT PRIMARY KEY,
    function TEXT NOT NULL,
    parameters TEXT NOT NULL,
    sweep_seed TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    seed INTEGER,
    package_version TEXT NOT NULL,
    result TEXT,
    failure TEXT,
    bad_input INTEGER NOT NULL,
    seconds REAL NOT NULL
);
COMMIT;
"""
# Two sweeps may run one cell at once, and a failure in one must not erase the other's result.
_ADD = """
INSERT OR REPLACE INTO cells
SELECT :key, :function, :parameters, :sweep_seed, :repeat, :seed, :version, :result, :failure, :bad_input, :seconds
WHERE :result IS NOT NULL
    OR NOT EXISTS (SELECT 1 FROM cells WHERE key = :key AND package_version = :version AND result IS NOT NULL)
"""


class Store:
    """An open store. Get one from ``open_store``."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def has_result(self, key: str, *, since: list[int]) -> bool:
        """Whether that release or a later one finished the cell. A failure does not count: its cause may be past."""
        query = "SELECT package_version FROM cells WHERE key = ? AND result IS NOT NULL"
        found = self._connection.execute(query, (key,)).fetchone()
        return found is not None and release(found[0]) >= since

    def outcome(self, key: str) -> tuple[Outcome, str]:
        """A stored cell's outcome, and the version of the package that computed it."""
        query = "SELECT result, failure, bad_input, seconds, package_version FROM cells WHERE key = ?"
        *outcome, version = self._connection.execute(query, (key,)).fetchone()
        return Outcome(*outcome), version

    def add(self, finished: Iterable[tuple[Cell, Outcome]]) -> None:
        """Store the cells, all or none, before returning."""
        rows = (
            {
                **cell._asdict(),
                **outcome._asdict(),
                "parameters": json.dumps(cell.parameters),
                "sweep_seed": str(cell.sweep_seed),
                "version": theorycalc.__version__,
            }
            for cell, outcome in finished
        )
        with self._connection:
            self._connection.executemany(_ADD, rows)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold the file's lock through many reads, each of which would otherwise take it anew."""
        with self._connection:
            self._connection.execute("BEGIN")
            yield


@contextmanager
def open_store(path: str | os.PathLike[str] | None) -> Iterator[Store]:
    """Open the store at a path, or start one there. For None it is a temporary file, which vanishes on closing."""
    name = "the temporary store" if path is None else quoted(str(path) if isinstance(path, os.PathLike) else path, 200)
    try:
        target = "" if path is None else _checked(path, name)
        with closing(sqlite3.connect(target, timeout=120, check_same_thread=False)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] == 0:
                connection.executescript(_SCHEMA)
            for (version,) in connection.execute("SELECT DISTINCT package_version FROM cells").fetchall():
                if release(version) > release(theorycalc.__version__):
                    raise InputError(_too_new(name, f"theorycalc {quoted(version)}"))
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise InputError(
                f"{name} is damaged ({error}). Restore it, or give another file for the results."
            ) from None
        busy = code.startswith("SQLITE_BUSY")
        cure = "close the program that is using it" if busy else "make room on the disk, or make the file writable"
        raise InputError(
            f"cannot store results in {name}: {error}. The cells stored so far are safe: {cure}, and run the same "
            "sweep again."
        ) from None


def _checked(path: str | os.PathLike[str], name: str) -> Path:
    """The path, if nothing is there or its first bytes are ours. SQLite may write to any database that it opens."""
    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"out must be the name of a file, but it is {quoted(path)}.")
    target = Path(path).expanduser()
    if not os.path.isfile(target):
        if writable(target).exists():
            raise InputError(f"cannot store results in {name}: it is not an ordinary file.")
        return target.absolute()
    try:
        if target.stat().st_size == 0:
            return target.absolute()
        application, version = _header(target)
    except (OSError, sqlite3.OperationalError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}.") from None
    if application != APPLICATION_ID:
        raise InputError(f"{name} is not a file of sweep results, and is left as it is. Give another name.")
    if version > FORMAT_VERSION:
        raise InputError(_too_new(name, f"format {version}"))
    return target.absolute()


def _header(path: Path) -> tuple[int, int]:
    """A database's application id and format, read without a lock or a write; zeros for any other file.

    SQLite must do the reading: on POSIX, closing the file in any other way drops every lock that this process has on
    it, such as that of a sweep in another thread.
    """
    address = quote(os.fsencode(path.absolute().as_posix()))
    uri = f"file:///{address.removeprefix('/')}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            # This accepts a file that is shorter than its header says, as it is in the middle of a write.
            connection.execute("PRAGMA writable_schema = ON")
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_NOTADB":
            raise
        return 0, 0
    return application, version


def _too_new(name: str, origin: str) -> str:
    return (
        f"{name} is from a newer version ({origin}; this is {theorycalc.__version__}), and is left as it is. "
        "Upgrade theorycalc, or give another name."
    )


def release(version: object) -> list[int]:
    """A version's numbers, which compare in the order of release."""
    return [int(part) for part in re.findall(r"\d{1,9}", str(version))[:3]]
