"""Which words and passages take part: those that every model saw, and whose gaze varies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.pages.wording import listed
from analysis.regression.inputs.conditions import FEWEST_WORDS
from analysis.regression.inputs.design import Design
from analysis.regression.inputs.ledger import Ledger
from analysis.regression.inputs.names import ALL
from analysis.regression.models import Model
from analysis.regression.study import Study
from analysis.words.notes import too_few


class Selection(NamedTuple):
    text: Design
    """The words that every model saw, with gaze or without."""
    conditions: dict[str, Design]
    """Those of them that have gaze, under each reading condition."""
    ledger: Ledger
    notes: list[str]


def select_words(study: Study, models: Sequence[Model]) -> Selection:
    """Refuses a study that is left with fewer texts than folds."""
    words, ledger = _seen_words(study, models)
    folds, seed = study.options.folds, study.options.seed
    if words["text"].nunique() < folds:
        raise too_few(words["text"].nunique(), folds, ledger.losses())
    text = Design(words, folds, seed)
    if not study.conditions:
        return Selection(text, {}, ledger, _rare_types(text, ALL))

    varied = {name: _varied(words.join(own.words, how="inner")) for name, own in study.conditions.items()}
    ledger = ledger.after(
        f"passages whose gaze is constant or covers under {FEWEST_WORDS} words", _names(*varied.values())
    )
    enough = {name: own for name, own in varied.items() if own["text"].nunique() >= folds}
    if not enough:
        raise too_few(max(own["text"].nunique() for own in varied.values()), folds, ledger.losses())
    lacking = listed(name for name in varied if name not in enough)
    ledger = ledger.after(f"conditions with under {folds} texts: {lacking}", _names(*enough.values()))

    designs = {name: Design(own, folds, seed) for name, own in enough.items()}
    notes = [note for name, design in designs.items() for note in _rare_types(design, name)]
    return Selection(text, designs, ledger, notes)


def _seen_words(study: Study, models: Sequence[Model]) -> tuple[pd.DataFrame, Ledger]:
    words, ledger = study.words, study.ledger
    if study.conditions:
        counted = pd.concat(own.words.join(words["passage"]) for own in study.conditions.values())
    else:
        counted = words.assign(condition="", item="")
    counted, kept = _names(counted), pd.Series(True, words.index)

    requirements = []
    for model in [*models, *(model.twin for model in models if model.twin)]:
        model.check_covers(words, study.options.folds)
        rows, probed = model.rows_of(words), words["passage"].isin(model.probe.words["passage"].unique())
        requirements.append((f"passages outside the probe set of {model.name}", probed))
        requirements.append((f"words beyond the length limit of {model.name}", rows >= 0))
        for name, values in model.signals.items():
            known = np.isfinite(values.reshape(len(values), -1)).all(axis=1)
            requirements.append((f"words for which {model.name} has no {name}", known[rows]))
    for step, met in requirements:
        kept &= met
        ledger = ledger.after(step, counted[kept[counted.index].to_numpy()])
    kept &= kept.groupby(words["passage"]).transform("sum") >= FEWEST_WORDS
    ledger = ledger.after(f"passages of under {FEWEST_WORDS} words", counted[kept[counted.index].to_numpy()])
    return words[kept], ledger


def _varied(words: pd.DataFrame) -> pd.DataFrame:
    gaze = words.groupby("passage")["target"]
    return words[(gaze.transform("size") >= FEWEST_WORDS) & (gaze.transform("nunique") > 1)]


def _names(*tables: pd.DataFrame) -> pd.DataFrame:
    """What the ledger needs to know of some words."""
    return pd.concat(table[["condition", "passage", "item"]] for table in tables)


def _rare_types(design: Design, condition: str) -> list[str]:
    if not design.rare_types:
        return []
    where = "" if condition == ALL else f" in {condition}"
    types = listed(f"{name} ({passages:,})" for name, passages in design.rare_types.items())
    return [f"These question types have too few passages{where} to be modelled alone: {types}."]
