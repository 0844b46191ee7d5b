"""What was studied, and how: the title, the facts, a verdict's conditions and the methods paragraph."""

from collections.abc import Iterable, Iterator, Sequence

from analysis.comparison.contrasts import Comparison
from analysis.comparison.inputs.families import ORACLE, Arm, Family
from analysis.comparison.inputs.metrics import MACRO_F1
from analysis.comparison.inputs.settings import study_name
from analysis.pages.wording import count, listed

NAMED_AT_MOST = 3


def title(comparisons: Sequence[Comparison]) -> str:
    return f"Did gaze help {_few(_values(comparisons, 'model.name'), 'model')} on {_data(comparisons)}?"


def facts(comparisons: Sequence[Comparison]) -> dict[str, str]:
    arms = _arms(comparisons)
    found = {
        "Score tested": listed(_distinct(each.metric.name for each in comparisons)),
        "Masks": _few(_distinct(arm.mask["name"] for arm in arms if not arm.is_baseline), "mask"),
        "Controls": listed(_distinct(arm.control for arm in arms if arm.control != "none")) or "none",
        "Gaze in training": listed(_distinct(_training_gaze(each.family) for each in comparisons)),
        "Seeds for each mask": _seeds(arms),
        "Runs": f"{len({run.folder for arm in arms for run in arm.runs}):,}",
    }
    return {name: value for name, value in found.items() if value}


def scope(comparison: Comparison) -> str:
    """The questions that the verdict rests on."""
    family, chosen = comparison.family, comparison.chosen
    size = f"{count(int(chosen.sum()), 'question')} on {count(comparison.passage_count, 'passage')}"
    if family.seen is None:
        seen = int(family.runs[0].metrics.get("questions/seen", 0))
        overlap = f"Questions on training passages: {seen:,}. These runs do not record which they are."
        training = f" {overlap}" if seen else ""
    elif not chosen.all():
        training = f" None of them occurs in training. Set aside: {_seen_questions(family)}."
    elif family.seen.all():
        training = " Every passage also occurs in training. For unseen ones, train with data.folds=5."
    elif family.seen.any():
        training = f" That includes {_seen_questions(family)}."
    else:
        training = " No model was scored on a passage that it trained on."
    return f"The verdict rests on {size}{_folds(family)}.{training}"


def gaze_at_test(family: Family) -> list[str]:
    """What gaze the model got when it was scored."""
    masks = [arm for arm in family.arms if not arm.is_baseline]
    if not masks or "gaze.name" not in family.settings:
        return []
    auxiliary = _distinct(arm.mask_label for arm in masks if not _biases(arm))
    if not any(map(_biases, masks)):
        return ["The model got no gaze when it was scored, as gaze only taught it through its loss."]
    kind = family.settings.get("gaze.at_test") or _training_gaze(family)
    got = "no" if kind == "none" else kind
    lines = [f"The model got {got} gaze when it was scored (gaze.at_test={kind})."]
    if auxiliary and kind != "none":
        lines.append(f"With {listed(auxiliary)} it got none, as gaze only taught it through its loss.")
    if kind == "measured" and MACRO_F1 in family.metrics:
        lines.append("Gaze recorded while people judged the label can give the label away.")
    return lines


def methods(comparisons: Sequence[Comparison]) -> str:
    """A paragraph for a paper, which names only the steps that were taken."""
    tested = [each for each in comparisons if each.tested]
    return " ".join(_steps(tested)) if tested else ""


def _steps(comparisons: Sequence[Comparison]) -> Iterator[str]:
    arms, families = _arms(comparisons), [each.family for each in comparisons]
    studies = listed(_distinct(study_name(family.settings) for family in families))
    metrics = listed(_distinct(each.metric.name for each in comparisons))
    yield f"With gazetune, we compared the {metrics} of {studies}, over {_seeds(arms)} seeds for each mask."
    if not all(each.chosen.all() for each in comparisons):
        yield "Questions whose passage also occurred in training were left out."
    yield (
        "The standard error of a difference joined the variance between runs with the cluster-robust "
        "variance between passages, with Satterthwaite's degrees of freedom. The variance between runs was "
        "pooled over all conditions, apart from any whose runs varied clearly more than the others'."
    )
    if any(family.joins_folds for family in families):
        yield (
            "Scores were joined across folds that were split by passage. As folds share training data, the "
            "variance between passages was doubled."
        )
    controls = _distinct(arm.control for arm in arms if arm.control not in ("none", ORACLE))
    if any(family.baseline for family in families):
        yield "Masks were tested against the unmasked model by Dunnett's two-sided test, at a joint 5% level."
        if controls:
            yield (
                f"Only a mask that passed was tested against its controls ({', '.join(controls)}), with "
                "Bonferroni's correction for the number of masks."
            )
    if not all(family.baseline for family in families):
        yield "Without an unmasked model, masks were tested against their controls (Bonferroni-corrected)."
    if any(arm.control == ORACLE for arm in arms):
        yield "An oracle, which biases attention toward the answer, was tested apart as a positive control."
    if len(comparisons) > 1:
        yield f"Each of the {len(comparisons)} comparisons was corrected on its own."


def _folds(family: Family) -> str:
    total = family.settings.get("data.folds")
    if not total:
        return ""
    if len(family.folds) == total:
        which = f"all {total} folds"
    else:
        which = f"fold{'s' * (len(family.folds) > 1)} {listed(map(str, family.folds))} of {total}"
    if len(family.folds) == 1:
        return f", from {which}"
    return f", joined from {which}" if family.joins_folds else f", averaged over the models of {which}"


def _seen_questions(family: Family) -> str:
    assert family.seen is not None
    return f"{count(int(family.seen.sum()), 'question')} on training passages"


def _biases(arm: Arm) -> bool:
    return bool(arm.mask.get("shape") or arm.mask.get("_target_") or not arm.mask.get("auxiliary"))


def _training_gaze(family: Family) -> str:
    if "gaze.name" not in family.settings:
        return ""
    return "measured" if family.settings["gaze.name"] == "measured" else "predicted"


def _seeds(arms: Sequence[Arm]) -> str:
    counts = [len(arm.seeds) for arm in arms]
    return " to ".join(_distinct([str(min(counts)), str(max(counts))]))


def _data(comparisons: Sequence[Comparison]) -> str:
    return _few(_values(comparisons, "data.name"), "data set")


def _arms(comparisons: Sequence[Comparison]) -> list[Arm]:
    return [arm for each in comparisons for arm in each.family.arms]


def _values(comparisons: Sequence[Comparison], key: str) -> list[str]:
    return _distinct(str(each.family.settings.get(key)) for each in comparisons)


def _few(names: Sequence[str], noun: str) -> str:
    return listed(names) if len(names) <= NAMED_AT_MOST else count(len(names), noun)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))
