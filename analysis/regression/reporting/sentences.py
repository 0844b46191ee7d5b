"""The results in plain words. A verdict rests on a paired interval, never on beating chance."""

from typing import Any, NamedTuple

import pandas as pd

from analysis.regression.inputs.design import ALL
from analysis.regression.reporting.catalogue import task_scores
from analysis.regression.results import RegressionResults
from analysis.regression.scoring.contrasts import NO_MODEL
from analysis.regression.scoring.gaze_regression import NO_CONTROLS, STIMULUS
from analysis.words.notes import NO_CONDITION

FEW_TEXTS = 30


class Conclusion(NamedTuple):
    subject: str
    verdict: str
    evidence: list[str]


def findings(results: RegressionResults) -> list[Conclusion]:
    conditions = results.tables["regression"]["condition"].unique() if "regression" in results.tables else []
    found = [_likeness(results, model.name, name) for model in results.models for name in conditions]
    found += [_readers(results, name) for name in conditions]
    return found + [finding for model in results.models if (finding := _layers(results, model.name))]


def warnings(results: RegressionResults) -> list[str]:
    lines = [
        f"The snapshots of {model.name} were taken with the gaze bias on. If that is the gaze analysed, "
        "the comparison is circular, and is no evidence that the model attends as people do."
        for model in results.models
        if model.probe.biased
    ]
    if (texts := results.study.words["text"].nunique()) < FEW_TEXTS:
        lines.append(f"With only {texts} texts, fits on many heads overfit and score low.")
    return lines


def _likeness(results: RegressionResults, model: str, condition: str) -> Conclusion:
    own = {"condition": condition, "group": ALL, "model": model, "features": "attention"}
    regression, contrasts = results.tables.get("regression"), results.tables.get("contrasts")
    plain, controlled = (
        _row(contrasts, **own, versus="random_weights", controls=c) for c in (NO_CONTROLS, STIMULUS)
    )
    if plain and controlled:
        verdict = (
            f"Its attention predicts gaze {_how(plain)} the same network with random weights: {_gap(plain)}. "
            f"Once text and layout are accounted for, it predicts {_how(controlled)} that network: "
            f"{_gap(controlled)}."
        )
    else:
        verdict = (
            "No verdict on how human-like it is: that takes a random-weights twin, as even those beat chance."
        )
    evidence = []
    for controls, opening in (NO_CONTROLS, "Alone"), (STIMULUS, "After text and layout"):
        if score := _row(regression, **own, controls=controls):
            baselines = "".join(
                f"; {name} {row.r:.2f}"
                for features, name in [("random_weights", "random weights"), ("tokens", "token counts")]
                if (row := _row(regression, **own | {"features": features}, controls=controls))
            )
            evidence.append(f"{opening}, attention reaches {_score(score)}{baselines}.")
    for row in _rows(contrasts, **own, contrast="training"):
        if row.controls in (NO_CONTROLS, STIMULUS):
            after = ", after text and layout" if row.controls == STIMULUS else ""
            evidence.append(f"Step {row.step} predicts gaze {_how(row)} {row.versus}{after}: {_gap(row)}.")
    for row in _rows(contrasts, **own, contrast="model", controls=NO_CONTROLS):
        evidence.append(f"It predicts gaze {_how(row)} {row.versus}: {_gap(row)}.")
    if row := _row(contrasts, **own | {"group": "global"}, contrast="scope", controls=NO_CONTROLS):
        evidence.append(
            f"It predicts gaze for global questions {_how(row)} it does for local ones: {_gap(row)}."
        )
    return Conclusion(f"{model} against {_readers_name(condition)}", verdict, evidence)


def _readers(results: RegressionResults, condition: str) -> Conclusion:
    own = {"condition": condition, "group": ALL, "model": NO_MODEL}
    regression, relevance = results.tables["regression"], results.study.relevance
    alone = _rows(regression, **own, controls=NO_CONTROLS)
    evidence = [f"The {row.features} set reaches {_score(row)}." for row in alone]
    if goal := _row(regression, **own, features="relevance", controls=STIMULUS):
        link = (
            "does not measurably predict" if goal.q >= 0.05 else "predicts" if goal.low > 0 else "may predict"
        )
        verdict = f"Beyond text and layout, {relevance} {link} gaze: {_score(goal)}."
    else:
        verdict = "With no relevance marked, the effect of a reading goal cannot be told."
    # r has no direction: it is as high where readers avoid the relevant words.
    if most := _row(results.tables.get("relevance"), condition=condition, group=ALL):
        evidence.append(
            f"Gaze on the most relevant words is {most.gaze:+.2f} [{most.low:+.2f}, {most.high:+.2f}] "
            "standard deviations from its passage's mean."
        )
    contrasts = results.tables.get("contrasts")
    for row in _rows(contrasts, **own, features="relevance", controls=STIMULUS, contrast="condition"):
        evidence.append(
            f"Beyond text and layout, relevance predicts gaze {_how(row)} under {row.versus}: {_gap(row)}."
        )
    if top := _row(results.tables.get("ceiling"), condition=condition, group=ALL):
        evidence.append(
            f"Two halves of the readers agree at r = {top.split_half:.2f}, so a perfect model would reach "
            f"about {top.r:.2f} [{top.low:.2f}, {top.high:.2f}]."
        )
    else:
        evidence.append(
            "There is no noise ceiling: that takes a row per reader, and two readers of a passage."
        )
    return Conclusion(f"What guides {_readers_name(condition)}", verdict, evidence)


def _layers(results: RegressionResults, model: str) -> Conclusion | None:
    names = {"relevance": results.study.relevance, "textual": "textual features"}
    verdicts, evidence = [], []
    for features, name in names.items():
        own = {"model": model, "group": ALL, "features": features}
        if not (rows := _rows(results.tables.get("layers"), **own)):
            continue
        latest = [row for row in rows if row.step == rows[-1].step]
        first, last, best = latest[0], latest[-1], max(latest, key=lambda row: row.r)
        verdicts.append(
            f"Attention is predicted by {name} at r = {first.r:.2f} in layer {first.layer} "
            f"and {last.r:.2f} in layer {last.layer}."
        )
        evidence.append(
            f"Layer {best.layer} is the one best predicted by {name}: "
            f"r = {best.r:.2f} [{best.low:.2f}, {best.high:.2f}]."
        )
        if change := _row(results.tables.get("layer_changes"), **own, layer=last.layer):
            trend = "rose" if change.low > 0 else "fell" if change.high < 0 else "did not measurably change"
            evidence.append(
                f"From step {change.first_step} to {change.last_step}, the last layer's link "
                f"to {name} {trend}: {_gap(change)}."
            )
    if len(scores := _rows(task_scores(results), model=model)) > 1:
        metric = scores[0].metric.replace("_", " ")
        evidence.append(
            f"On the probe set, {metric} went from {scores[0].score:.1f}% to {scores[-1].score:.1f}%."
        )
    return (
        Conclusion(f"What guides the attention of {model}", " ".join(verdicts), evidence)
        if verdicts
        else None
    )


def _rows(table: pd.DataFrame | None, **values: object) -> list[Any]:
    if table is None:
        return []
    return list(table[(table[list(values)] == pd.Series(values)).all(axis=1)].itertuples())


def _row(table: pd.DataFrame | None, **values: object) -> Any:
    """The last such row, which is that of the last step; None if there is none."""
    return next(reversed(_rows(table, **values)), None)


def _readers_name(condition: str) -> str:
    return "the readers" if condition == NO_CONDITION else f"the readers in {condition}"


def _how(row: Any) -> str:
    if row.low <= 0 <= row.high:
        return "no measurably better or worse than"
    return "better than" if row.low > 0 else "worse than"


def _gap(row: Any) -> str:
    return f"{row.difference:+.3f} in r [{row.low:+.3f}, {row.high:+.3f}]"


def _score(row: Any) -> str:
    chance = "above chance" if row.q < 0.05 else "not above chance"
    return f"r = {row.r:.2f} [{row.low:.2f}, {row.high:.2f}], {chance} (q = {row.q:.3f})"
