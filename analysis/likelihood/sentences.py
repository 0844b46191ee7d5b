"""What a ranking shows, in words. Each claim comes from the `q` of its own row in a table."""

from typing import Any, NamedTuple

from analysis.likelihood.ranking import Ranking
from analysis.pages import wording
from analysis.pages.wording import ALPHA

DIGITS = 4
CORPUS = "corpus"
"""Stands in the place of a model's name for a user's own column."""
MOST_RIVALS = 5
AHEAD = "is ahead of"


class Finding(NamedTuple):
    claim: str
    tone: str
    evidence: list[str]


def name_of(model: str, signal: str) -> str:
    return f"the column {signal}" if model == CORPUS else f"{signal} from {model}"


def answer(ranking: Ranking, target: str) -> Finding:
    """`target` is the gaze measure in words."""
    best, *others = ranking.gains.itertuples()
    name = name_of(best.model, best.signal)
    if best.q >= ALPHA:
        verb, tone = f"is not shown to improve the baseline's prediction of {target}", "open"
    elif best.delta_ll > 0:
        verb, tone = f"improves the baseline's prediction of {target}", "yes"
    else:
        verb, tone = f"worsens the baseline's prediction of {target}", "no"
    subject = f"First in the ranking is {name}. It" if others else f"Adding {name}"
    claim = f"{subject} {verb}: {_figures(best)}."

    evidence = [
        _against(pair) for pair in ranking.differences.head(min(len(others), MOST_RIVALS)).itertuples()
    ]
    for twin in ranking.twins.head(1).itertuples():
        if (twin.model, twin.signal) == (best.model, best.signal):
            evidence.insert(0, f"It {_relation(twin)} its twin with random weights: {_figures(twin)}.")
            tone = "open" if tone == "yes" and _relation(twin) != AHEAD else tone
    if others:
        passed = int(((ranking.gains["q"] < ALPHA) & (ranking.gains["delta_ll"] > 0)).sum())
        evidence.append(
            f"Signals that improve on the baseline (q < {ALPHA}): {passed} of {len(ranking.gains)}."
        )
    if others and len(ranking.twins):
        ahead = sum(_relation(twin) == AHEAD for twin in ranking.twins.itertuples())
        evidence.append(f"Signals that lead their random twin: {ahead} of the {len(ranking.twins)} tested.")
    baseline = wording.estimate(*ranking.baseline[:3], DIGITS, sign=True)
    evidence.append(f"For scale, the baseline itself gains {baseline} nats a word over guessing the mean.")
    if ranking.ceiling is not None:
        evidence.append(
            f"The noise ceiling is about {ranking.ceiling:.2f} nats a word above the baseline. "
            "A signal that predicted all but the readers' noise would gain that much."
        )
    return Finding(claim, tone, evidence)


def _against(pair: Any) -> str:
    return f"It {_relation(pair)} {name_of(pair.other_model, pair.other_signal)}: {_figures(pair)}."


def _relation(difference: Any) -> str:
    if difference.q >= ALPHA:
        return "cannot be told apart from"
    return AHEAD if difference.delta_ll > 0 else "is behind"


def _figures(row: Any) -> str:
    gain = wording.estimate(row.delta_ll, row.low, row.high, DIGITS, sign=True)
    return f"{gain} nats a word, {wording.p_clause(row.q, 'q')}"
