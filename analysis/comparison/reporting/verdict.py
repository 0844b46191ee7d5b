"""One family's comparison in words. Every figure comes from the same `Contrast` as its row in the table."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from analysis.comparison.contrasts import Comparison, Contrast, Outcome
from analysis.comparison.inputs.families import ORACLE
from analysis.comparison.inputs.metrics import Metric
from analysis.comparison.reporting.study import gaze_at_test, scope
from analysis.comparison.reporting.tables import outcome_name, reference_name
from analysis.comparison.statistics.decisions import MOST_SEEDS
from analysis.pages import wording

SAFE_SEEDS = 5
"""With fewer, an arm that varies a few times more than the others often goes unnoticed."""


class Verdict(NamedTuple):
    headline: str
    tone: str
    """`yes` if gaze helped, `no` if a mask clearly harmed and none helped, else `open`."""
    evidence: list[str]
    conditions: list[str]
    """Which questions the verdict rests on, and which gaze the model got for them."""


def verdict_of(comparison: Comparison) -> Verdict:
    masks = [each for each in comparison.contrasts if each.reference.is_baseline and each.arm.uses_gaze]
    headline, tone = _headline(comparison, masks)
    evidence = [
        *_differences(comparison),
        *_more_seeds(masks, comparison.metric),
        *filter(None, [" ".join(_limits(masks, comparison.metric))]),
        *_oracles(comparison),
        *_cautions(comparison),
    ]
    return Verdict(headline, tone, evidence, [scope(comparison), *gaze_at_test(comparison.family)])


def _headline(comparison: Comparison, masks: Sequence[Contrast]) -> tuple[str, str]:
    """Gaze helped if a mask beats no mask, and also every control that it was run with."""
    name = comparison.metric.name
    if comparison.family.baseline is None:
        return (
            "No baseline: add runs with mask=none and these same settings to tell whether gaze helped.",
            "open",
        )
    if not masks:
        return "No verdict: these settings have no run with a gaze mask.", "open"
    winners = _with(masks, Outcome.better)
    credited = [each for each in winners if _beats_its_controls(each, comparison)]
    if winners:
        return " ".join(
            _credit(each, comparison) for each in credited or winners
        ), "yes" if credited else "open"
    judged = [each for each in masks if each.outcome is not Outcome.untested]
    if not judged:
        lack = "seeds for each mask and for no mask" if comparison.passage_count > 1 else "passages"
        return f"No verdict: it takes at least two {lack}.", "open"
    if len(judged) > 1:
        finding = f"none of the {len(judged)} masks tested clearly raises {name}"
    elif judged[0].outcome is Outcome.unchanged:
        finding = f"{judged[0].arm.label} {outcome_name(judged[0])}"
    else:
        finding = f"{judged[0].arm.label} does not clearly raise {name}"
    losers = _labels(_with(masks, Outcome.worse))
    harm = f" Clearly worse than no mask: {losers}." if losers else ""
    return f"No evidence that gaze helped: {finding}.{harm}", "no" if losers else "open"


def _against_controls(winner: Contrast, comparison: Comparison) -> list[Contrast]:
    return [each for each in comparison.contrasts if each.arm is winner.arm and each is not winner]


def _beats_its_controls(winner: Contrast, comparison: Comparison) -> bool:
    return {each.outcome for each in _against_controls(winner, comparison)} == {Outcome.better}


def _credit(winner: Contrast, comparison: Comparison) -> str:
    gain = f"{winner.arm.label} raises {comparison.metric.name}"
    controls = _against_controls(winner, comparison)
    if not controls:
        return f"{gain}. To tell whether gaze is the cause, run it with mask.control=shuffled."
    unbeaten = [each.reference.control for each in controls if each.outcome is not Outcome.better]
    if unbeaten:
        names = wording.listed(unbeaten, "or")
        return f"{gain}, but gaze may not be why: it does not clearly beat its {names} control."
    names = wording.listed(each.reference.control for each in controls)
    return f"Gaze helped: {gain} and beats its {names} control{'s' * (len(controls) > 1)}."


def _differences(comparison: Comparison) -> Iterator[str]:
    """The clear differences, what became of a winner's controls, and the masks that changed nothing."""
    for each in comparison.contrasts:
        is_clear = each.outcome in (Outcome.better, Outcome.worse)
        if each.outcome is Outcome.unchanged:
            yield f"{each.arm.label} against {reference_name(each)}: it {outcome_name(each)}."
        elif each.decision and each.arm.control != ORACLE and (is_clear or not each.reference.is_baseline):
            remark = "" if each.arm.uses_gaze else " A control says nothing of gaze."
            remark += " It changed no prediction." if each.same_predictions else ""
            yield _row(each, comparison.metric) + remark


def _limits(masks: Sequence[Contrast], metric: Metric) -> Iterator[str]:
    """What the study could have shown. Of several masks, the one that it knows least about counts."""
    tested = [each for each in masks if each.decision]
    if not tested:
        return
    subject = tested[0].arm.label if len(tested) == 1 else "every mask tested"
    ruled_out, detectable = np.max([(each.ruled_out, each.detectable) for each in tested], axis=0)
    if isnan(ruled_out):
        names = _labels([each for each in tested if isnan(each.ruled_out)])
        yield f"No possible gain is ruled out for {names}."
    elif ruled_out < 0:
        yield f"Any gain is ruled out for {subject}."
    else:
        yield f"A gain of more than {_amount(ruled_out, metric)} is ruled out for {subject}."
    if isnan(detectable):
        names = _labels([each for each in tested if isnan(each.detectable)])
        yield f"For {names}, a study like this finds no possible gain four times in five."
    else:
        yield f"A study like this finds a true gain of {_amount(detectable, metric)} four times in five."


def _more_seeds(masks: Sequence[Contrast], metric: Metric) -> Iterator[str]:
    """What it would take to settle the largest open gain."""
    best = max(masks, key=lambda each: each.estimate, default=None)
    if best is None or best.decision is None or best.outcome is not Outcome.unclear:
        return
    if round(best.estimate, metric.digits) <= 0:
        return
    start = _row(best, metric)
    if best.decision.seeds_needed:
        yield f"{start} If it holds up, about {best.decision.seeds_needed} seeds each would tell."
    elif best.estimate <= best.decision.passage_margin:
        yield f"{start} More seeds would not settle so small a difference. More passages could."
    else:
        yield f"{start} It would take more than {MOST_SEEDS:,} seeds to tell."


def _oracles(comparison: Comparison) -> Iterator[str]:
    for each in comparison.tested:
        if each.arm.control != ORACLE:
            continue
        if each.outcome is Outcome.better:
            meaning = "So a bias of this strength can raise the score. The oracle never counts as gaze."
        else:
            meaning = (
                "Even a bias toward the answer gave no clear gain, so a null result for gaze says little."
            )
        yield f"{_row(each, comparison.metric)} {meaning}"


def _cautions(comparison: Comparison) -> Iterator[str]:
    arms = comparison.family.arms
    unstable = [arm.label for arm in arms if any(arm in each.unstable for each in comparison.contrasts)]
    if unstable:
        names = wording.listed("no mask" if label == "none" else label for label in unstable)
        yield f"The runs with {names} vary more than the others, so their intervals rest on those runs alone."
    clear = [each for each in comparison.tested if each.arm.uses_gaze and each.outcome is not Outcome.unclear]
    if any(min(len(each.arm.seeds), len(each.reference.seeds)) < SAFE_SEEDS for each in clear):
        yield f"Confirm this with {SAFE_SEEDS} seeds. With fewer, unstable runs can pass for a difference."
    single = [arm.label for arm in arms if len(arm.seeds) == 1]
    if single and comparison.tested:
        yield f"Not tested, with one seed: {wording.listed(single)}."


def _row(contrast: Contrast, metric: Metric) -> str:
    """A tested difference as a sentence."""
    assert contrast.decision
    difference = wording.estimate(contrast.estimate, *contrast.interval, metric.digits, sign=True)
    return (
        f"{contrast.arm.label} against {reference_name(contrast)}: {contrast.outcome}, "
        f"{difference} {metric.unit}, adjusted {wording.p_clause(contrast.decision.p_adjusted)}."
    )


def _amount(value: float, metric: Metric) -> str:
    return f"{wording.number(value, metric.digits)} {metric.unit}"


def _with(contrasts: Sequence[Contrast], outcome: Outcome) -> list[Contrast]:
    return [each for each in contrasts if each.outcome is outcome]


def _labels(contrasts: Sequence[Contrast]) -> str:
    return wording.listed(each.arm.label for each in contrasts)
