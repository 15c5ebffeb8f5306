"""The one error that users are meant to see."""

import difflib
import importlib.util
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The command line prints the message, without a traceback, and exits 2."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else all of them."""
    known = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"


def require_extra(extra: str, *modules: str) -> None:
    """Name a missing extra, with its install command, before its modules are imported."""
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        # This interpreter's pip finds Wakeline installed, from wherever it came, and adds only the extra.
        raise InputError(
            f"this needs the '{extra}' extra ({', '.join(missing)}): "
            f'run {sys.executable} -m pip install "wakeline[{extra}]"'
        )
