"""Seeded damage to exports."""


def mangled(data, rng):
    data = bytearray(data)
    junk = [
        b'"',
        b",",
        b"\n",
        b"\0",
        b"\xff",
        b"{",
        b"]",
        b"-",
        b"1e999",
        b"null",
        b"99999999999999999999",
        b"\\ud800",
    ]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 8, 40, 10**6])] = rng.choice(
            [b"", *junk, data[max(at - 30, 0) : at]]
        )
    return bytes(data)


def retyped(value, rng):
    """A JSON value with about one part in forty replaced by something of another type."""
    if rng.random() < 0.025:
        return rng.choice([None, "", "x", -1, 0, 1e30, True, [], [1], {}, {"a": []}])
    if isinstance(value, dict):
        return {key: retyped(item, rng) for key, item in value.items()}
    return [retyped(item, rng) for item in value] if isinstance(value, list) else value
