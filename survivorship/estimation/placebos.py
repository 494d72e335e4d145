"""The design effect of a comparison, from how the export's own history swings.

Slide a group's place in start order along the whole history, and take the same contrast at every
position: each is a placebo. Their variance, over that of independent runs, is the design effect.
It is about 1 for groups that take turns, and large for a group that holds one stretch of a
history with outages.

All positions are taken at once with Fourier transforms. Let c be the group's indicator, centred
and of unit length, r the residuals, and C and R their transforms over n positions. Then::

    φ = Σ|C|²|R|² / (n · Σr²) · k / (k - 1),    where k = (Σ|C|²)² / Σ|C|⁴

The placebos overlap, and k is how many independent ones they are worth. Fitting the group's own
mean uses one of them up, as a mean does in a sample variance.
"""

from __future__ import annotations

import numpy as np

from .dependence import FEWEST_FOR_BLOCKS, NO_BLOCK
from .evidence import evenly
from .intervals import NO_VARIANCE, Z, critical_value
from .sample import Sample

#: Runs are summed in this many blocks of consecutive starts, which bounds the time for each group.
POSITIONS = 4096


class Placebos:
    """The swings in the `residual` of each row of a sample, once strata and groups are fitted."""

    def __init__(self, sample: Sample, residual: np.ndarray) -> None:
        self._count = sample.count
        residual = residual * sample.weight_in_runs
        variance = float((residual**2 / sample.count).sum()) / sample.total_count
        self._power = None
        self._job = None
        if variance < NO_VARIANCE:
            return
        residual /= np.sqrt(variance)

        self._position = sample.start_order.blocks(POSITIONS) - NO_BLOCK
        self._runs = np.bincount(self._position, sample.count, POSITIONS + 1)[1:]
        if self._runs.sum() >= FEWEST_FOR_BLOCKS:
            sums = self._by_position(residual)
            self._power = np.abs(np.fft.fft(sums)) ** 2 / self._runs.sum()

        if sample.job is not None:
            self._job = sample.job
            self._job_runs = np.bincount(self._job, sample.count)
            sums = np.bincount(self._job, residual)
            # The two sides' means use up two jobs, and with few left Student's t is needed.
            degrees = max(len(sums) - 2, 1)
            student = critical_value(degrees=degrees) / Z
            between_jobs = sums @ sums * len(sums) / degrees * student**2
            pairs = self._job_runs @ (self._job_runs - 1)
            self._job_correlation = np.clip((between_jobs - sample.total_count) / pairs, 0, 1)

    def design_effect(self, rows: np.ndarray) -> float:
        """What to multiply the variance by, when the group at `rows` is set against the rest."""
        return max(1.0, self._in_time(rows), self._in_jobs(rows))

    def _by_position(
        self, values: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Sums over positions that each hold as many runs, however the starts are tied."""
        sums = np.bincount(self._position[rows], values[rows], POSITIONS + 1)[1:]
        is_used = self._runs > 0
        return evenly(sums[is_used], self._runs[is_used])

    def _in_time(self, rows: np.ndarray) -> float:
        """φ, or 1 where there is no history or the group has no place in it."""
        if self._power is None:
            return 1.0
        runs = self._runs.sum()
        own_runs = self._by_position(self._count, rows)
        share = own_runs.sum() / runs
        indicator = (own_runs - own_runs.mean()) / np.sqrt(runs / len(own_runs))
        if indicator @ indicator < NO_VARIANCE:
            return 1.0
        spectrum = np.abs(np.fft.fft(indicator)) ** 2
        spectrum /= spectrum.sum()

        placebos = max(1 / (spectrum @ spectrum), 2)
        between_positions = spectrum @ self._power * placebos / (placebos - 1)

        # Runs at one position cannot be slid past each other, so that part counts as independent.
        part_between = indicator @ indicator / (runs * share * (1 - share))
        return float(1 + part_between * (between_positions - 1))

    def _in_jobs(self, rows: np.ndarray) -> float:
        """Moulton's factor: 1 + correlation · (Σ (the sum of c within a job)² - 1)."""
        if self._job is None:
            return 1.0
        jobs, job = np.unique(self._job[rows], return_inverse=True)
        own = np.bincount(job, self._count[rows])
        runs = self._job_runs
        share = own.sum() / runs.sum()
        squared_sums = own @ own - 2 * share * (own @ runs[jobs]) + share**2 * (runs @ runs)
        return float(1 + self._job_correlation * (squared_sums / (own.sum() * (1 - share)) - 1))
