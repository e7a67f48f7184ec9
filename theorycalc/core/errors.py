"""The exceptions that the packages raise on purpose."""

from collections.abc import Iterable


class TheoryCalcError(Exception):
    """The base of every error that theorycalc and verification raise."""


class InputError(TheoryCalcError, ValueError):
    """The input is malformed, or the quantity asked for does not exist for it."""


class AccuracyError(TheoryCalcError):
    """The input is valid, but the promised accuracy or a stated limit cannot be met."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a leading space; empty if none is near."""
    import difflib

    spellings = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=0.6)
    return f' Did you mean "{spellings[near[0]]}"?' if near else ""


def as_word(value: object) -> str:
    """Any value as text in lower case, to be looked up among names."""
    return (value if isinstance(value, str) else quoted(value)).strip().lower()


def quoted(value: object, limit: int = 70) -> str:
    """A value as a message shows it: text in double quotes, on one line, cut short, free of control codes."""
    if isinstance(value, int) and value.bit_length() > 3 * limit:
        return f"an integer of about {round(value.bit_length() * 0.30103)} digits"
    try:
        whole = str(value)
    except ValueError:  # Python refuses to write out an integer of over 4,300 digits
        return f"a {type(value).__name__} that holds a huge integer"
    text = whole[: limit + 1]
    text = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    if len(text) > limit:
        text = text[: limit - 3] + "..."
    return f'"{text}"' if isinstance(value, str) else text
