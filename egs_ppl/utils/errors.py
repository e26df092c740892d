"""The package's exceptions and warnings, and validators of arguments."""

from collections.abc import Mapping
from numbers import Integral


class InputError(ValueError):
    """Invalid input. The message names the location and the cause; commands print it without a traceback."""


class UnmappedError(InputError):
    """The input's columns are not those of the trial table, so a design file must map them."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.add_note("egs.write_draft(source) starts a design file.")  # Only a traceback shows notes.


class SkippedFileWarning(UserWarning):
    """One of several data files contains no trials, and was skipped."""


class ConvergenceWarning(UserWarning):
    """The draws failed a convergence diagnostic. The message says which setting to change."""


def get_option[Option](options: Mapping[str, Option], name: str, what: str) -> Option:
    """Return `options[name]`, or raise an `InputError` that lists the keys.

    `what` is the kind of option for that message, such as "learner".
    """
    if name not in options:
        raise InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(options)}.")
    return options[name]


def validate_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> None:
    """Raise an `InputError` about `name` unless `value` is an integer within the inclusive bounds."""
    if isinstance(value, Integral) and int(value) >= minimum and (maximum is None or int(value) <= maximum):
        return
    bounds = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value}.")
