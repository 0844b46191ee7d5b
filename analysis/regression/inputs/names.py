"""The names that the tables give to models, features and controls."""

ALL = "all"
"""The group of all questions, and the only condition of a corpus that has none."""
NO_MODEL = "(none)"
"""The model of features that come from the text or from the corpus's own columns."""

ATTENTION, TOKENS, TWIN = "attention", "tokens", "random_weights"
NO_CONTROLS, STIMULUS, BASELINE = "none", "textual+layout", "baseline"
CONTROLS = (NO_CONTROLS, BASELINE, STIMULUS, f"{STIMULUS}+relevance", f"{STIMULUS}+surprisal")
HANDCRAFTED = ("textual", "layout", "relevance", BASELINE)


def twin_of(signal: str) -> str:
    """The `features` of a signal taken from the same network with random weights.

    >>> twin_of("attention"), twin_of("surprisal")
    ('random_weights', 'random_weights_surprisal')
    """
    return TWIN if signal == ATTENTION else f"{TWIN}_{signal}"


def is_twin(features: str) -> bool:
    return features.startswith(TWIN)


def is_yardstick(features: str) -> bool:
    """Whether these features are there to measure a signal against, and are no signal themselves."""
    return features in (*HANDCRAFTED, TOKENS) or is_twin(features)
