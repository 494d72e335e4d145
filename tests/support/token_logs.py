"""Synthetic logs of model calls, made from the tokens that each call needs."""

import numpy as np
import pandas as pd


def logged(needed, cap):
    """What a log holds of calls that need some tokens under a cap, or under a cap each."""
    needed = np.ceil(needed)
    return pd.DataFrame(
        {
            "output_tokens": np.minimum(needed, cap),
            "finish_reason": np.where(needed > cap, "length", "stop"),
            "max_tokens": cap,
        }
    )


def double_and_retry(needs, caps):
    """Each request is tried at each cap until it finishes. `needs()` gives what they need."""
    tries = []
    waiting = slice(None)
    for attempt, cap in enumerate(caps, 1):
        log = logged(needs(), cap).assign(attempt=attempt).loc[waiting]
        tries.append(log.assign(request_id=log.index))
        waiting = log.index[log["finish_reason"] == "length"]
    return pd.concat(tries, ignore_index=True)


def prompted(rng, prompts, repeats):
    """Uncapped calls that repeat prompts. Their tokens are log-normal(7, 1), mostly by prompt."""
    prompt = np.repeat(np.arange(prompts), repeats)
    logarithm = 7 + rng.normal(0, 0.8, prompts)[prompt] + rng.normal(0, 0.6, len(prompt))
    return logged(np.exp(logarithm), 10**6).assign(prompt_id=prompt)
