"""Sorting runs into families and arms, and accounting for those that are left out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from analysis.comparison.inputs.families import ORACLE, Arm, Family
from analysis.comparison.inputs.metrics import LOG_LIKELIHOOD
from analysis.comparison.inputs.settings import (
    family_settings,
    family_titles,
    fold_of,
    group_by,
    mask_label,
    mask_order,
    mask_settings,
)
from configs.errors import InputError
from datamodules.stored.runs import FoundRuns, Run

LeftOut = dict[str, list[Path]]
"""Run folders, by the end of a sentence that starts "Left out as"."""


def group_runs(found: FoundRuns) -> tuple[list[Family], LeftOut]:
    left_out: LeftOut = defaultdict(list)
    left_out["unfinished"] = found.unfinished
    left_out["gaze predictors, which answer no questions"] = found.gaze_predictors
    groups = group_by(_without_copies(found.finished, left_out), family_settings)
    groups = list(filter(None, (_with_every_fold(group, left_out) for group in groups)))
    settings = [family_settings(group[0]) for group in groups]
    titles = family_titles(settings, [group[0].split for group in groups])
    families = list(map(Family, titles, settings, map(_arms, groups), strict=True))
    for family in families:
        _check_same_questions(family.runs)
    return families, {reason: folders for reason, folders in left_out.items() if folders}


def _without_copies(runs: Sequence[Run], left_out: LeftOut) -> list[Run]:
    """The first run that was found with each setting stands for the others."""
    groups = group_by(runs, lambda run: run.settings)
    for first, *others in groups:
        for other in others:
            if other.folder == first.folder:  # Its test file was also given to `evaluate`.
                continue
            if other.scores.equals(first.scores):
                left_out["copies of another run"].append(other.folder)
            else:
                reason = "repeats of an earlier folder's settings and seed, though their scores differ"
                left_out[reason].append(other.folder)
    return [group[0] for group in groups]


def _with_every_fold(runs: Sequence[Run], left_out: LeftOut) -> list[Run]:
    """A seed that lacks a fold was scored on other questions than the rest."""
    folds = set(map(fold_of, runs))
    kept = []
    for own in group_by(runs, lambda run: (mask_settings(run), run.seed)):
        if len(own) == len(folds):
            kept += own
        else:
            left_out["their mask and seed lack a fold that other runs have"] += [run.folder for run in own]
    return kept


def _arms(runs: Sequence[Run]) -> list[Arm]:
    groups = group_by(runs, mask_settings)
    masks = [mask_settings(group[0]) for group in groups]
    controls = [mask.pop("control") for mask in masks]
    arms = [
        Arm(mask_label(mask, masks), mask, control, sorted(group, key=lambda run: (run.seed, fold_of(run))))
        for group, mask, control in zip(groups, masks, controls, strict=True)
    ]
    return sorted(arms, key=_place)


def _place(arm: Arm) -> tuple:
    return mask_order(arm.mask), arm.control != "none", arm.control == ORACLE, arm.control


def _check_same_questions(runs: Sequence[Run]) -> None:
    for first, *others in group_by(runs, fold_of):
        for run in others:
            same_metrics = set(run.scores) ^ set(first.scores) <= {LOG_LIKELIHOOD}  # Format 1 lacks it.
            if not (same_metrics and run.scores["passage"].equals(first.scores["passage"])):
                raise InputError(
                    f"{first.folder} and {run.folder} have the same settings but were scored on different "
                    f"{'questions' if same_metrics else 'metrics'}. Repeat one of them, or move it away."
                )
