"""A stand-in for a reasoning model. It only draws, from a seed, the tokens a question needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

#: Both counts are log-normal. A spread is the standard deviation of the logarithm.
_REASONING_SPREAD = 0.7
_ANSWER_SPREAD = 0.4
_MEDIAN_ANSWER_TOKENS = 150


class _Choice(TypedDict):
    finish_reason: str
    message: dict[str, str]


class _Response(TypedDict):
    model: str
    choices: list[_Choice]
    usage: dict[str, object]


@dataclass(frozen=True)
class StandInModel:
    """Each question needs some reasoning and then a short answer, the same on every try.

    Attributes
    ----------
    name : str
        The `model` of its responses.
    median : float
        The median tokens of reasoning.
    seed : int
        With the question's number, it decides how many tokens that question needs.

    Examples
    --------
    >>> model = StandInModel()
    >>> response = model.ask(1, max_tokens=model.needs(1))
    >>> response["choices"][0]["finish_reason"]
    'stop'
    """

    name: str = "stand-in-reasoner"
    median: float = 2200.0
    seed: int = 0

    def needs(self, question: int) -> int:
        """Tell the truth that a log cannot show.

        Parameters
        ----------
        question : int
            The question's number, from 0 up.

        Returns
        -------
        int
            The tokens that it takes with no cap.

        Examples
        --------
        >>> StandInModel(median=9000).needs(1) > StandInModel(median=900).needs(1)
        True
        """
        return sum(self._reasoning_and_answer_tokens(question))

    def ask(self, question: int, max_tokens: int) -> _Response:
        """Answer a question, as far as the cap allows.

        Parameters
        ----------
        question : int
            The question's number, from 0 up.
        max_tokens : int
            The cap, which reasoning and answer share.

        Returns
        -------
        dict
            A response in the shape of OpenAI's Chat Completions.

        Examples
        --------
        >>> StandInModel().ask(1, max_tokens=100)["choices"][0]["message"]["content"]
        ''
        """
        reasoning, answer = self._reasoning_and_answer_tokens(question)
        needed = reasoning + answer
        finish_reason = "stop" if needed <= max_tokens else "length"
        content = "(synthetic answer)" if reasoning < max_tokens else ""
        message = {"content": content, "reasoning_content": "(synthetic reasoning)"}
        return {
            "model": self.name,
            "choices": [{"finish_reason": finish_reason, "message": message}],
            "usage": {
                "completion_tokens": min(needed, max_tokens),
                "completion_tokens_details": {"reasoning_tokens": min(reasoning, max_tokens)},
            },
        }

    def _reasoning_and_answer_tokens(self, question: int) -> tuple[int, int]:
        rng = np.random.default_rng([self.seed, question])
        reasoning = self.median * rng.lognormal(0, _REASONING_SPREAD)
        answer = _MEDIAN_ANSWER_TOKENS * rng.lognormal(0, _ANSWER_SPREAD)
        return round(reasoning), round(answer)
