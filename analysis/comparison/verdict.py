"""A comparison in words."""

from analysis.comparison.contrasts import Comparison, Contrast
from analysis.comparison.families import Arm
from analysis.comparison.statistics import MOST_SEEDS


def headline(comparison: Comparison) -> str:
    """Gaze helped if a mask beats no mask, and also every control that it was run with."""
    family, metric = comparison.family, comparison.metric
    if family.baseline is None:
        return "No baseline: add runs with mask=none and these same settings to tell whether gaze helped."
    if len(family.arms) == 1:
        return "No verdict: these settings have no run with a mask."
    tested = [each for each in comparison.contrasts if each.reference is family.baseline]
    if not tested:
        lack = "seeds for each mask and for no mask" if family.passages.any() else "validation passages"
        return f"No verdict: it takes at least two {lack}."
    if winners := [each.arm for each in tested if each.outcome == "better"]:
        return " ".join(_credit(arm, comparison) for arm in winners)
    losers = [each.arm.label for each in tested if each.outcome == "worse"]
    harm = f" Worse than no mask: {'; '.join(losers)}." if losers else ""
    return f"No evidence that gaze helped: no mask is shown to raise {metric}.{harm}"


def details(comparison: Comparison) -> list[str]:
    """A sentence for each difference."""
    untested = [
        f"{arm.label} against {reference_name(arm, reference)}: not tested, with one "
        f"{'seed' if comparison.family.passages.any() else 'passage'}."
        for arm, reference in comparison.untested
    ]
    return [*map(_sentence, comparison.contrasts), *untested]


def reference_name(arm: Arm, reference: Arm) -> str:
    return f"its {reference.control} control" if reference.mask == arm.mask else "no mask"


def _credit(arm: Arm, comparison: Comparison) -> str:
    gain = f"{arm.label} raises {comparison.metric}"
    if arm.control != "none":
        return f"{gain}, which says nothing of gaze."
    controls = comparison.family.controls(arm)
    if not controls:
        return f"{gain}; run it with mask.control=shuffled to tell whether gaze is the cause."
    beaten = [each.reference for each in comparison.contrasts if each.arm is arm and each.outcome == "better"]
    if unbeaten := [control.control for control in controls if control not in beaten]:
        return f"{gain} but is not shown to beat its {' or '.join(unbeaten)} control: gaze may not be why."
    names = " and ".join(control.control for control in controls)
    return f"Gaze helped: {gain} and beats its {names} control{'s' * (len(controls) > 1)}."


def _sentence(contrast: Contrast) -> str:
    arm, finding = contrast.arm, contrast.finding
    start = (
        f"{arm.label} against {reference_name(arm, contrast.reference)}: "
        f"{contrast.estimate:+.2f} points ({finding.low:+.2f} to {finding.high:+.2f})"
    )
    if finding.significant:
        return f"{start}, {contrast.outcome}."
    if contrast.seeds_needed:
        remedy = f"If it holds up, about {contrast.seeds_needed} seeds each would tell"
    elif abs(contrast.estimate) < 0.005:
        remedy = "The scores are equal, so no number of seeds would tell them apart"
    elif abs(contrast.estimate) <= contrast.passage_margin:
        remedy = f"No number of seeds would tell, as the passages alone leave ±{contrast.passage_margin:.2f}"
    else:
        remedy = f"It would take more than {MOST_SEEDS:,} seeds to tell"
    return f"{start}, no clear difference. {remedy}."
