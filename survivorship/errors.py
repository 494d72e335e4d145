"""The one exception that bad input raises."""

from collections.abc import Mapping

_LONGEST_QUOTE = 40


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place, the cause and the remedy.

    Attributes
    ----------
    settings : dict
        The keywords of `read_runs` that would solve it, with "" where the user must decide.

    Examples
    --------
    >>> import survivorship as sv
    >>> try:
    ...     sv.read_runs([{"status": "PARKED"}])
    ... except sv.InputError as error:
    ...     print(error.settings)
    {'statuses': {'PARKED': ''}}
    """

    def __init__(self, message: str, settings: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.settings = dict(settings or {})


def quoted(value: object) -> str:
    """A user's value for a message: short, and with control characters escaped."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 3] + "..."
    return repr(text)
