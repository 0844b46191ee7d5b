"""The results in plain words.

Each claim is read from one row of one table, by that row's corrected test, and quotes that row's numbers.
"""

from typing import Any, NamedTuple

import pandas as pd

from analysis.pages.wording import ALPHA, count, estimate, number, p_clause
from analysis.regression.inputs.names import (
    ALL,
    BASELINE,
    NO_CONTROLS,
    NO_MODEL,
    TOKENS,
    TWIN,
    is_yardstick,
    twin_of,
)
from analysis.regression.reporting.catalogue import task_scores
from analysis.regression.reporting.labels import features_label, heading
from analysis.regression.results import RegressionResults

FEW_TEXTS = 30
DIGITS = 3
OPENINGS = {BASELINE: "Beyond the baseline", NO_CONTROLS: "With no controls"}


class Conclusion(NamedTuple):
    subject: str
    verdict: str
    tone: str
    """`yes`, `no` or `open`."""
    evidence: list[str]


def conclusions(results: RegressionResults) -> list[Conclusion]:
    """The answer: one for each signal and condition, or without gaze, one for each model."""
    if not results.study.conditions:
        return _about_layers(results)
    scores = _rows(results, "new_passages", group=ALL, controls=NO_CONTROLS)
    return [_about_a_signal(results, score) for score in scores if not is_yardstick(score.features)]


def side_conclusions(results: RegressionResults) -> list[Conclusion]:
    """What guides the readers, and what guides each model's attention."""
    if not results.study.conditions:
        return []
    scores = _rows(results, "new_passages", group=ALL, features=BASELINE)
    return [_about_readers(results, score) for score in scores] + _about_layers(results)


def warnings(results: RegressionResults) -> list[str]:
    lines = [
        f"The snapshots of {model.name} were taken with the gaze bias on. If that is the gaze analysed, "
        "the comparison is circular, and is no evidence that the model attends as people do."
        for model in results.models
        if model.probe.biased and model.at
    ]
    if results.texts < FEW_TEXTS:
        lines.append(
            f"With only {count(results.texts, 'text')}, fits on many features overfit and score low."
        )
    return lines


def _about_a_signal(results: RegressionResults, alone: Any) -> Conclusion:
    own = {"condition": alone.condition, "group": ALL, "model": alone.model, "features": alone.features}
    name = _name(alone.model, alone.features)
    beyond = _row(results, "new_passages", **own, controls=BASELINE)
    contest = _row(results, "contrasts", **own, controls=BASELINE, contrast="baseline", versus=TWIN)
    if contest:
        verdict, tone = _compared(contest, name), _tone(contest.difference, contest.q)
    elif beyond and alone.model == NO_MODEL:
        verdict, tone = _predicted(beyond, name), "yes" if _holds(beyond) else "open"
    elif beyond:
        verdict = (
            f"There is no verdict on {name}. That takes a twin, as even random weights predict some gaze."
        )
        tone = "open"
    else:
        verdict, tone = f"There is no verdict on {name}, which has no score beyond the baseline.", "open"

    evidence = [_scores(results, score) for score in (beyond, alone) if score]
    contrasts = _rows(results, "contrasts", **own) + _rows(results, "contrasts", **own | {"group": "global"})
    for row in sorted(contrasts, key=lambda row: row.controls != BASELINE):
        is_relevant = (row.group == ALL or row.contrast == "scope") and row.versus != TOKENS
        if is_relevant and row.controls in OPENINGS and row != contest:
            evidence.append(_compared(row, name))
    return Conclusion(
        heading(alone.model, features_label(alone.features), alone.condition), verdict, tone, evidence
    )


def _scores(results: RegressionResults, score: Any) -> str:
    """A signal's score, and those of its yardsticks. It claims no difference between them."""
    place = {"condition": score.condition, "group": ALL, "controls": score.controls}
    parts = [f"{OPENINGS[score.controls]}, it scores {_r(score)}"]
    twin = _row(results, "new_passages", **place, model=score.model, features=twin_of(score.features))
    if twin:
        parts.append(f"its twin scores {_r(twin)}")
    baseline = _row(results, "new_passages", **place, features=BASELINE)
    if baseline:
        parts.append(f"the baseline itself scores {_r(baseline)}")
    return f"{'; '.join(parts)}."


def _about_readers(results: RegressionResults, baseline: Any) -> Conclusion:
    place = {"condition": baseline.condition, "group": ALL}
    verdict, evidence = _predicted(baseline, "the baseline"), []
    ceiling = _row(results, "ceiling", **place)
    if ceiling:
        evidence.append(
            f"Two halves of the readers agree at r = {number(ceiling.split_half, DIGITS)}, "
            f"which puts the noise ceiling at {_r(ceiling)}."
        )
    else:
        evidence.append("There is no noise ceiling. That takes a row for each reader, and two readers.")

    own = place | {"features": "relevance", "controls": BASELINE}
    goal = _row(results, "new_passages", **own)
    if goal:
        # r has no direction: it is as high where readers avoid the relevant words.
        evidence.append(_predicted(goal, results.study.relevance))
        most = _row(results, "relevance", **place)
        if most:
            gaze = estimate(most.gaze, most.low, most.high, sign=True)
            evidence.append(f"Gaze on the most relevant words is {gaze} standard deviations from the mean.")
        evidence += [_compared(row, results.study.relevance) for row in _rows(results, "contrasts", **own)]
    subject = heading("What guides the readers", baseline.condition)
    return Conclusion(subject, verdict, "open", evidence)


def _about_layers(results: RegressionResults) -> list[Conclusion]:
    found = []
    for model in results.models:
        verdicts, evidence = [], []
        for features, name in ("relevance", results.study.relevance), ("textual", "textual features"):
            own = {"model": model.name, "group": ALL, "features": features}
            layers = _rows(results, "layers", **own, step=model.steps[-1])
            if not layers:
                continue
            first, last, best = layers[0], layers[-1], max(layers, key=lambda layer: layer.r)
            verdicts.append(
                f"Attention follows {name} at r = {number(first.r)} in layer {first.layer}, "
                f"and at {number(last.r)} in layer {last.layer}."
            )
            evidence.append(f"The link to {name} is highest in layer {best.layer}: {_r(best)}.")
            evidence += [
                _changed(row, name) for row in _rows(results, "layer_changes", **own, layer=last.layer)
            ]
        if verdicts:
            subject = f"What guides the attention of {model.name}"
            evidence += _task_progress(results, model.name)
            found.append(Conclusion(subject, " ".join(verdicts), "open", evidence))
    return found


def _task_progress(results: RegressionResults, model: str) -> list[str]:
    scores = task_scores(results)
    own = list(scores[scores["model"] == model].itertuples())
    if len(own) < 2:
        return []
    metric = own[0].metric.replace("_", " ")
    return [f"On the probe set, {metric} went from {own[0].score:.1f}% to {own[-1].score:.1f}%."]


def _predicted(score: Any, name: str) -> str:
    """From a row of `new_passages`."""
    claim = f"{name} predicts gaze on new passages"
    if not _holds(score):
        claim = f"the data do not show that {claim}"
    return f"{OPENINGS[score.controls]}, {claim} ({_r(score)}; against 0, {p_clause(score.q, 'q')})."


def _compared(row: Any, name: str) -> str:
    """From a row of `contrasts`."""
    ours, theirs = {
        "baseline": ("", "its random-weights twin"),
        "training": (f" at step {row.step}", f"at {row.versus}"),
        "model": (
            "",
            f"the given {row.features}" if row.versus == NO_MODEL else _name(row.versus, row.features),
        ),
        "signal": ("", _name(row.model, row.versus)),
        "scope": (" for global questions", "for local ones"),
        "condition": (f" under {row.condition}", f"under {row.versus}"),
    }[row.contrast]
    claim = {
        "yes": f"{name} predicts gaze better{ours} than {theirs}",
        "no": f"{name} predicts gaze worse{ours} than {theirs}",
        "open": f"the data do not show whether {name} predicts gaze better or worse{ours} than {theirs}",
    }[_tone(row.difference, row.q)]
    return f"{OPENINGS[row.controls]}, {claim} ({_gap(row)})."


def _changed(row: Any, name: str) -> str:
    """From a row of `layer_changes`."""
    link = f"the last layer's link to {name}"
    claim = {"yes": f"{link} rose", "no": f"{link} fell", "open": f"the data do not show a change in {link}"}
    return (
        f"From step {row.first_step} to {row.last_step}, {claim[_tone(row.difference, row.q)]} ({_gap(row)})."
    )


def _name(model: str, features: str) -> str:
    return features_label(features) if model == NO_MODEL else f"{model}'s {features_label(features)}"


def _tone(difference: float, q: float) -> str:
    if q >= ALPHA:
        return "open"
    return "yes" if difference > 0 else "no"


def _holds(score: Any) -> bool:
    return _tone(score.r, score.q) == "yes"


def _r(row: Any) -> str:
    return f"r = {estimate(row.r, row.low, row.high, DIGITS)}"


def _gap(row: Any) -> str:
    gap = estimate(row.difference, row.low, row.high, DIGITS, sign=True)
    return f"{gap} in r, {p_clause(row.q, 'q')}"


def _rows(results: RegressionResults, name: str, **values: object) -> list[Any]:
    table = results.tables.get(name)
    if table is None:
        return []
    return list(table[(table[list(values)] == pd.Series(values)).all(axis=1)].itertuples())


def _row(results: RegressionResults, name: str, **values: object) -> Any:
    """The last such row, or None."""
    return next(reversed(_rows(results, name, **values)), None)
