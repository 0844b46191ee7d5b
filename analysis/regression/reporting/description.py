"""What the page says of the study itself: its title, its facts and a paragraph of methods."""

from analysis.pages.glossary import TERMS
from analysis.pages.wording import count, listed
from analysis.regression.inputs.names import ATTENTION, is_yardstick
from analysis.regression.reporting.labels import features_label
from analysis.regression.results import RegressionResults
from analysis.words.targets import TARGETS

NAMED_AT_MOST = 3
ONCE_A_CONDITION = " (counted once for each condition)"


def title(results: RegressionResults, corpus: str) -> str:
    names = [model.name for model in results.models] or _own_signals(results)
    subject = listed(names) if len(names) <= NAMED_AT_MOST else f"{names[0]} and {len(names) - 1} others"
    if not results.study.conditions:
        return f"What guides the attention of {subject}?"
    verb = "does" if len(names) == 1 else "do"
    return f"How well {verb} {subject} predict gaze in {corpus}?"


def facts(results: RegressionResults, corpus: str) -> dict[str, str]:
    study, analysed = results.study, results.tables["account"].iloc[-1]
    found = {}
    if study.conditions:
        found["Corpus"] = corpus
        found["Gaze measure"] = TARGETS[study.options.target]
        found["Readers"] = f"{analysed['readers']:,}" if analysed["readers"] else "not named"
    if len(study.conditions) > 1:
        found["Conditions"] = ", ".join(study.conditions)
    found["Passages"], found["Words"] = f"{analysed['trials']:,}", f"{analysed['rows']:,}"
    if len(study.conditions) > 1:
        found["Passages"] += ONCE_A_CONDITION
    if results.models:
        found["Model" if len(results.models) == 1 else "Models"] = ", ".join(m.name for m in results.models)
    return found


def terms(results: RegressionResults) -> list[str]:
    """Those of the glossary that this page uses."""
    used = ["r", "held-out", "interval", "q"]
    for model in results.models:
        used += [ATTENTION] if model.at else []
        used += [name for name in model.signals if name in TERMS]
        used += ["twin"] if model.twin else []
        used += ["snapshot", "probe set"] if len(model.steps) > 1 else []
    if "ceiling" in results.tables:
        used.append("noise ceiling")
    return list(dict.fromkeys(used))


def baseline_members(results: RegressionResults) -> str:
    """Reads after "the baseline predicts gaze from"."""
    study = results.study
    members = [
        "curves of a word's length, frequency and position",
        "its neighbours' length and frequency",
        "flags for capitals, punctuation, the commonest words and the first and last words",
    ]
    if study.has_boxes:
        members.append("its place on the screen")
    if study.options.controls:
        members.append(f"the corpus's {listed(study.options.controls)}")
    if results.models:
        members.append("and, as a control for a model, that model's number of tokens in the word")
    return "; ".join(members)


def methods(results: RegressionResults, corpus: str) -> str:
    study, options, analysed = results.study, results.study.options, results.tables["account"].iloc[-1]
    size = f"{count(analysed['rows'], 'word')} in {count(analysed['trials'], 'passage')}"
    if len(study.conditions) > 1:
        size += ONCE_A_CONDITION
    if study.conditions:
        readers = f", read by {count(analysed['readers'], 'reader')}" if analysed["readers"] else ""
        lines = [f"We analysed {size} of {corpus}{readers}.", study.gaze_rules, *_gaze_methods(results)]
    else:
        lines = [f"We analysed {size}."]
    if "layers" in results.tables:
        features = listed(
            ["five textual features", *filter(None, [study.relevance])], "and, separately, from"
        )
        lines.append(f"The CLS attention of each head was predicted from {features}.")
    lines.append(
        "All variables were z-scored within passages and fitted by least squares, with "
        f"{options.folds}-fold cross-validation by text. The score is Pearson's r on each held-out passage, "
        "averaged over passages. Intervals (95%) and two-sided tests are t-based and clustered by text, with "
        "standard errors multiplied by √2 to allow for shared training folds. In a difference, a mean r "
        "below 0 counted as 0."
    )
    contrasts = results.tables.get("contrasts")
    if contrasts is not None and contrasts["contrast"].isin(["scope", "condition"]).any():
        lines.append(
            f"Question groups and conditions were compared by {options.resamples:,} bootstrap resamples of "
            "texts (BCa)."
        )
    lines.append(
        "p-values were corrected for the false discovery rate within each table (Benjamini-Hochberg). "
        "The analysis follows Zou and Ding (2021), and was run with gazetune."
    )
    return " ".join(lines)


def _gaze_methods(results: RegressionResults) -> list[str]:
    signals = _own_signals(results)
    for model in results.models:
        names = [*([f"CLS {ATTENTION}"] if model.at else []), *map(features_label, model.signals)]
        signals.append(f"the {listed(names)} of {model.name}")
    lines = [
        f"Gaze was predicted from {listed(signals)}, alone and after subtracting a baseline's prediction.",
        f"The baseline used {baseline_members(results)}.",
    ]
    if results.models:
        lines.append("Where a signal has a value for each attention head, all heads were predictors.")
    if any(model.twin for model in results.models):
        lines.append("A model was compared, passage by passage, with the same network with random weights.")
    return lines


def _own_signals(results: RegressionResults) -> list[str]:
    """Those that come from no analysed model."""
    return [name for name in results.study.feature_sets if not is_yardstick(name)]
