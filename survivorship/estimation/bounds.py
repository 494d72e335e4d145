"""Guesses, with the least and the most that they could be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A share of runs. Its bounds cover what the open runs may do, and no sampling error."""

    guess: float
    least: float
    most: float

    @property
    def gap(self) -> float:
        """How far apart the bounds are."""
        return self.most - self.least


class Chances(NamedTuple):
    """Chances of success. The three arrays have one shape, and their last axis is the runs."""

    guess: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @classmethod
    def alike(cls, runs: int, *, guess: float, least: float, most: float) -> Chances:
        """The same chance for each of some runs."""
        return cls(np.full(runs, guess), np.full(runs, least), np.full(runs, most))

    def take(self, runs: np.ndarray) -> Chances:
        """The chances of some of the runs."""
        return Chances(self.guess[..., runs], self.least[..., runs], self.most[..., runs])

    def put(self, runs: np.ndarray, chances: Chances) -> None:
        """Overwrite the chances of some of the runs."""
        self.guess[..., runs] = chances.guess
        self.least[..., runs] = chances.least
        self.most[..., runs] = chances.most

    def covering(self, other: Chances, where: np.ndarray | bool = True) -> Chances:
        """The same guesses, with bounds wide enough to hold those of `other` `where` asked."""
        least = np.minimum(self.least, other.least, out=self.least.copy(), where=where)
        most = np.maximum(self.most, other.most, out=self.most.copy(), where=where)
        return Chances(self.guess, least, most)

    def tidied(self) -> Chances:
        """The chances held between 0 and 1, with bounds that hold each guess."""
        clipped = [chance.clip(0, 1) for chance in self]
        return Chances(self.guess.clip(0, 1), np.fmin.reduce(clipped), np.fmax.reduce(clipped))
