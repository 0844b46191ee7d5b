"""How sentences, figures and the page's tables call what the files name in short."""

from analysis.regression.inputs.names import ALL, NO_CONTROLS, NO_MODEL, TOKENS, TWIN, is_twin

_FEATURES = {
    "textual": "textual features",
    "received": "received attention",
    TOKENS: "token count",
    TWIN: "twin's attention",
}


def features_label(features: str) -> str:
    """A value of the column `features`.

    >>> features_label("textual"), features_label("random_weights_saliency"), features_label("cloze")
    ('textual features', "twin's saliency", 'cloze')
    """
    if features in _FEATURES:
        return _FEATURES[features]
    if is_twin(features):
        return f"twin's {features_label(features.removeprefix(f'{TWIN}_'))}"
    return features


def predictor_label(model: str, features: str) -> str:
    return features_label(features) if model == NO_MODEL else f"{model}: {features_label(features)}"


def controls_label(controls: str) -> str:
    """A value of the column `controls`.

    >>> controls_label("none"), controls_label("textual+layout")
    ('alone', 'after textual + layout')
    """
    return "alone" if controls == NO_CONTROLS else f"after {controls.replace('+', ' + ')}"


def heading(*parts: str) -> str:
    """`all` stands for the only condition or group, and goes without saying, as does having no model."""
    return ", ".join(part for part in parts if part not in (ALL, NO_MODEL, ""))
