"""The one exception that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place, the cause and the remedy."""


def quoted(value: object) -> str:
    """A user's value for a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")
