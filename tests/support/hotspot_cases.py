"""Synthetic exports whose hotspots are known. Each case gives runs, and the labels to blame."""

import numpy as np

from support.histories import arrivals, history, in_outage

RUNS = 6000


def customers(rng, size, many=300):
    """Labels of very unequal popularity."""
    popularity = 1 / np.arange(5, many + 5)
    return rng.choice([f"c{n}" for n in range(many)], size, p=popularity / popularity.sum())


def alike(rng):
    day = arrivals(rng, RUNS)
    return history(rng, day, 0.9, customer=customers(rng, RUNS)), set()


def alike_and_rarely_failing(rng):
    day = arrivals(rng, RUNS)
    return history(rng, day, 0.99, customer=customers(rng, RUNS)), set()


def alike_in_jobs_that_fail_together(rng):
    job = np.arange(RUNS) // 10
    day = arrivals(rng, RUNS // 10)[job]
    chance = np.where(rng.random(RUNS // 10) < 0.1, 0.1, 0.98)[job]
    customer = customers(rng, RUNS // 10, many=50)[job]
    return history(rng, day, chance, customer=customer, job_id=job), set()


def alike_in_sessions_with_outages(rng):
    """Each customer sends its runs thirty at a time, within an hour."""
    session = np.arange(RUNS) // 30
    day = (arrivals(rng, RUNS // 30)[session] + rng.uniform(0, 1 / 24, RUNS)).clip(max=29.99)
    chance = np.where(in_outage(rng, day, hours=4), 0.1, 0.92)
    return history(rng, day, chance, customer=customers(rng, RUNS // 30, 50)[session]), set()


def a_batch_during_an_outage(rng, hours=24):
    day = np.append(arrivals(rng, RUNS), 12 + rng.uniform(0, hours / 24, 300))
    customer = np.append(customers(rng, RUNS, many=20), ["unlucky"] * 300)
    chance = np.where((day >= 12) & (day < 12 + hours / 24), 0.3, 0.92)
    return history(rng, day, chance, customer=customer), set()


def a_batch_during_a_short_outage(rng):
    return a_batch_during_an_outage(rng, hours=1)


def a_newcomer_after_a_drop(rng):
    day = arrivals(rng, RUNS)
    is_new = (day > 20) & (rng.random(RUNS) < 0.3)
    customer = np.where(is_new, "newcomer", customers(rng, RUNS, many=20))
    return history(rng, day, np.where(day > 20, 0.75, 0.92), customer=customer), set()


def one_bad_customer(rng):
    customer = customers(rng, RUNS)
    chance = np.where(customer == "c10", 0.65, 0.9)
    return history(rng, arrivals(rng, RUNS), chance, customer=customer), {"c10"}


def a_harmless_model_in_a_bad_locale(rng):
    locale = rng.choice(["en", "de", "ja"], RUNS, p=[0.7, 0.2, 0.1])
    uses_it = rng.random(RUNS) < np.where(locale == "ja", 0.9, 0.03)
    model = np.where(uses_it, "multilingual", rng.choice(["small", "large"], RUNS))
    chance = np.where(locale == "ja", 0.65, 0.9)
    return history(rng, arrivals(rng, RUNS), chance, model=model, locale=locale), {"ja"}


def a_bad_model_beside_the_harmless_one(rng):
    locale = rng.choice(["en", "de", "ja"], RUNS, p=[0.7, 0.2, 0.1])
    uses_it = rng.random(RUNS) < np.where(locale == "ja", 0.8, 0.05)
    model = np.where(uses_it, "multilingual", rng.choice(["small", "large"], RUNS, p=[0.2, 0.8]))
    chance = 0.92 * np.where(locale == "ja", 0.75, 1) * np.where(model == "small", 0.6, 1)
    return history(rng, arrivals(rng, RUNS), chance, model=model, locale=locale), {"ja", "small"}


def _hosts(rng):
    host = rng.integers(60, size=RUNS)
    return {
        "host": np.char.add("h", host.astype(str)),
        "zone": np.char.add("z", (host % 4).astype(str)),
    }


def a_bad_host_in_a_good_zone(rng):
    labels = _hosts(rng)
    return history(
        rng, arrivals(rng, RUNS), np.where(labels["host"] == "h1", 0.2, 0.9), **labels
    ), {"h1"}


def a_bad_host_and_a_bad_zone(rng):
    labels = _hosts(rng)
    chance = np.select([labels["host"] == "h1", labels["zone"] == "z2"], [0.2, 0.8], 0.9)
    return history(rng, arrivals(rng, RUNS), chance, **labels), {"h1", "z2"}


def a_bad_nightly_batch(rng):
    """It runs by itself, within a minute."""
    nights = np.repeat(np.arange(30), 20) + rng.uniform(0, 1 / 1440, 600)
    day = np.append(arrivals(rng, RUNS), nights)
    workflow = np.array(["daytime"] * RUNS + ["nightly"] * 600)
    return history(rng, day, np.where(workflow == "nightly", 0.75, 0.9), workflow=workflow), {
        "nightly"
    }


def a_workflow_that_broke_last_week(rng):
    day = arrivals(rng, RUNS)
    workflow = rng.choice(list("abcdefgh"), RUNS)
    chance = np.where((workflow == "c") & (day > 23), 0.3, 0.9)
    return history(rng, day, chance, workflow=workflow), {"c"}


CASES = [
    alike,
    alike_and_rarely_failing,
    alike_in_jobs_that_fail_together,
    alike_in_sessions_with_outages,
    a_batch_during_an_outage,
    a_batch_during_a_short_outage,
    a_newcomer_after_a_drop,
    one_bad_customer,
    a_harmless_model_in_a_bad_locale,
    a_bad_model_beside_the_harmless_one,
    a_bad_host_in_a_good_zone,
    a_bad_host_and_a_bad_zone,
    a_bad_nightly_batch,
    a_workflow_that_broke_last_week,
]
