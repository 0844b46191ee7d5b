"""Which words and passages take part: those that every model saw, and whose gaze varies."""

from collections import Counter
from collections.abc import Sequence

from analysis.regression.inputs.conditions import FEWEST_WORDS
from analysis.regression.inputs.design import Design
from analysis.regression.models import Model
from analysis.regression.study import Study
from analysis.words.notes import counted, too_few


def select_words(study: Study, models: Sequence[Model]) -> tuple[Design, dict[str, Design], list[str]]:
    """The design without gaze, that of each reading condition, and notes on what was left out."""
    notes: list[str] = []
    text = _text_design(study, models, notes)
    return text, _gaze_designs(study, text, notes), notes


def _text_design(study: Study, models: Sequence[Model], notes: list[str]) -> Design:
    """The words that every model attended to."""
    words, counts = study.words, Counter[str]()
    for model in [*models, *(model.twin for model in models if model.twin)]:
        model.check_covers(words, study.options.folds)
        probed = words["passage"].isin(model.probe.words["passage"].unique()).to_numpy()
        seen = model.rows_of(words) >= 0
        outside, cut = words["passage"][~probed].nunique(), int((probed & ~seen).sum())
        counts[f"passages outside the probe set of {model.name} left out"] += outside
        counts[f"words that {model.name} did not see (its length limit cut them) left out"] += cut
        words = words[seen]
    long_enough = words.groupby("passage")["word"].transform("size") >= FEWEST_WORDS
    counts[f"passages of under {FEWEST_WORDS} words left out"] = words["passage"][~long_enough].nunique()
    notes += counted(counts)
    words = words[long_enough]
    if (texts := words["text"].nunique()) < study.options.folds:
        raise too_few(texts, study.options.folds, "".join(f"{note} " for note in counted(counts)))
    design = Design(words, study.options.folds, study.options.seed)
    notes += _rare_types(design, "")
    return design


def _gaze_designs(study: Study, text: Design, notes: list[str]) -> dict[str, Design]:
    designs, folds, most = {}, study.options.folds, 0
    for name, condition in study.conditions.items():
        words = text.words.join(condition.words, how="inner")
        targets = words.groupby("passage")["target"]
        usable = (targets.transform("size") >= FEWEST_WORDS) & (targets.transform("nunique") > 1)
        phrase = f"passages left out, as their gaze is constant or covers under {FEWEST_WORDS} words"
        notes += counted(Counter({phrase: words["passage"][~usable].nunique()}), name)
        most = max(most, texts := words["text"][usable].nunique())
        if texts < folds:
            notes.append(f"The condition {name} is left out: it has {texts} texts for {folds} folds.")
            continue
        designs[name] = Design(words[usable], folds, study.options.seed)
        if designs[name].rare_types != text.rare_types:
            notes += _rare_types(designs[name], name)
    if study.conditions and not designs:
        raise too_few(most, folds, "The others lack gaze that varies, or boxes with an area. ")
    return designs


def _rare_types(design: Design, condition: str) -> list[str]:
    phrases = {
        f"{name} questions, too few to model alone, count under all only": count
        for name, count in design.rare_types.items()
    }
    return counted(Counter(phrases), condition)
