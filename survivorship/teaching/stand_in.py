"""A stand-in for a reasoning model. It is no model: it draws how many tokens a question needs, from a seed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class StandInModel:
    """Each question needs some reasoning and then a short answer, the same on every try."""

    name: str = "stand-in-reasoner"
    #: The median tokens of reasoning.
    median: float = 2200.0
    seed: int = 0

    def _tokens(self, question: int) -> tuple[int, int]:
        rng = np.random.default_rng([self.seed, question])
        return round(self.median * rng.lognormal(0, 0.7)), round(150 * rng.lognormal(0, 0.4))

    def needs(self, question: int) -> int:
        """The truth that a log cannot show: the tokens that a question takes with no cap."""
        return sum(self._tokens(question))

    def ask(self, question: int, max_tokens: int) -> dict[str, Any]:
        """A response in the Chat Completions shape."""
        reasoning, answer = self._tokens(question)
        message = {
            "content": "(synthetic answer)" if reasoning < max_tokens else "",
            "reasoning_content": "(synthetic reasoning)",
        }
        return {
            "model": self.name,
            "choices": [
                {
                    "finish_reason": "stop" if reasoning + answer <= max_tokens else "length",
                    "message": message,
                }
            ],
            "usage": {
                "completion_tokens": min(reasoning + answer, max_tokens),
                "completion_tokens_details": {"reasoning_tokens": min(reasoning, max_tokens)},
            },
        }
