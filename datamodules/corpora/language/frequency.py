"""Word frequencies, for gaze prediction, mask controls and regression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError


def zipf_frequencies(words: Sequence[str], language: str = "en") -> NDArray[np.float64]:
    """[words]: log10 of the frequency per billion words, from wordfreq; 0 for a word that it lacks."""
    import wordfreq

    known = wordfreq.available_languages()
    if language not in known:
        raise InputError(
            f"No word frequencies for language '{language}'. Choose from: {', '.join(sorted(known))}."
        )
    codes, distinct = pd.factorize(np.asarray(words, dtype=object))
    try:
        return np.array([wordfreq.zipf_frequency(word, language) for word in distinct], np.float64)[codes]
    except ImportError as error:
        raise InputError(f"Word frequencies for '{language}' need: pip install 'wordfreq[cjk]'.") from error
