"""All the statistics. Nothing here knows of files, sentences or figures.

The share of runs that will ever succeed is estimated as::

    (successes + the open runs' chances) / runs

To follow that number from the table to its interval, read in this order:

============== ===============================================================================
`estimate`     The formula above, its interval, and when it is too early to tell.
`life_table`   Kaplan-Meier and Aalen-Johansen: the share still going, and ended in each way.
`tail`         What becomes of the runs that outlast every age seen.
`sample`       Runs as arrays, with their life table and their groups.
`chances`      An open run's chance of success given its age, using `shrinkage` over groups.
`judging`      From `Runs` to a `cohort`: each open run gets a chance, and may be called stuck.
               `claims`, `bursts` and `widening` adjust the chances and their bounds.
`variance`     Influence functions and effective sizes, which `intervals` turns into intervals.
`dependence`   Batch means, which widen every interval where runs fail together.
============== ===============================================================================

Every other module serves one question, and takes a `Cohort` or plain arrays. Read each question's
from left to right:

============== ===============================================================================
Comparisons    `comparison`, `equal_age`, `contrast`, `placebos`
Changes        `changes`, `series`, `cuts`, `rollouts`
Hotspots       `hotspots`, `suspects`, `coincidence`
Durations      `durations`, `waiting`
Timeouts       `limit_advice`, `limits`, `extrapolation`
Retries        `jobs`, `job_rates`, `backoff`
Model calls    `token_advice`, `tokens`, `token_curve`, `retried_calls`
============== ===============================================================================

Words used throughout:

row, count, weight
    A row holds `count` identical runs. Its `weight` is the number of runs that it stands for
    once sampling is undone.
open, censored
    An open run has no verdict. Most open runs are censored: their duration is known only to
    exceed their age. The others are past hope, or have ended and await verification.
guess, least, most
    The data cannot say what happens in the tail, so a chance comes with bounds. They are not a
    confidence interval, which is always called `low` and `high`. Only for a claim, which has no
    tail, do the bounds come from sampling error.
hung, stuck
    A hung run will never end. We call a run stuck if it is far past its timeout, or if it has
    under a 1% chance and is older than every ended run like it.
withdrawn, unseen
    Open runs that were cancelled as not needed, or that later snapshots no longer hold. They are
    censored at their last sighting.
settled
    Runs have settled when none of the open ones can still succeed.
job, cluster
    The runs that share a `job_id`. They may be siblings or retries, and may fail together.
stratum
    Runs that are estimated or compared among themselves: a workflow, or a workflow and a model.
mass
    The share of all runs that an ended row stands for, once each censored row has passed its
    weight on to the rows that outlasted it (Efron's redistribution to the right).
"""
