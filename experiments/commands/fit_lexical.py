"""`analyze.py fit_lexical`: fit the lexical gaze predictor and score it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from configs.schema.fit_lexical import FitLexicalConfig
from datamodules.corpora.eye_tracking import CMCL_MEASURES, average_readers, corpus_passages, read_corpus
from datamodules.corpora.language.detection import why_not_in
from datamodules.files.outputs import check_output, writing
from experiments.terminal.console import console, print_table
from lightning_modules.predictors.lexical.features import lexical_features
from lightning_modules.predictors.lexical.fit import FOLDS, cross_validate, fit_network

log = logging.getLogger(__name__)


class Words(NamedTuple):
    features: NDArray[np.float32]
    gaze: NDArray[np.float32]
    texts: NDArray[np.int64]
    """[words]: a number that the words of one text share."""


def fit_lexical(config: FitLexicalConfig) -> pd.DataFrame:
    """Fit the network and write it to `config.out`.

    Returns:
        The mean absolute error on CMCL's scale: a column for each measure and `all`, a row for each test.
    """
    out = Path(config.out).expanduser()
    check_output(out)
    train = _read(config.corpus)
    texts = len(np.unique(train.texts))
    if texts < FOLDS:
        raise InputError(f"{', '.join(config.corpus)}: {texts} passages are too few. Bring {FOLDS} or more.")
    validation = _read(config.validation) if config.validation else None

    network = fit_network(train.features, train.gaze, config.seed)
    files = ", ".join(Path(path).name for path in config.corpus)
    with writing(out) as scratch:
        network.save(scratch, config.credit or f"Fitted on {files}.")
    log.info("Fitted on %s words.", f"{len(train.gaze):,}")

    errors = {f"{FOLDS}-fold cross-validation": cross_validate(*train, config.seed) - train.gaze}
    if validation:
        errors["validation"] = network(validation.features) - validation.gaze
        errors["validation, always the mean"] = train.gaze.mean(axis=0) - validation.gaze
    means = [np.abs(error).mean(axis=0) for error in errors.values()]
    table = pd.DataFrame(means, list(errors), CMCL_MEASURES, dtype=float)
    return table.assign(all=table.mean(axis=1))


def run(config: FitLexicalConfig) -> pd.DataFrame:
    errors = fit_lexical(config)
    print_table(("", *errors), errors.itertuples(), "Mean absolute error")
    console.print(f"Wrote {config.out}.", soft_wrap=True)
    return errors


def _read(paths: Sequence[str]) -> Words:
    name, options = ", ".join(paths), CorpusOptions(first_pass_only=False)
    corpus = read_corpus(paths, options)
    table = average_readers(corpus.table, options)
    if not set(CMCL_MEASURES) <= set(table) or (table["unit"] != "cmcl").any():
        raise InputError(
            f"{name}: the lexical predictor needs {', '.join(CMCL_MEASURES)} on CMCL's scale of 0 to 100. "
            "For other gaze, train a predictor with train.py model=roberta data=cmcl data.train=FILE."
        )
    passages = corpus_passages(table)
    words = [passage.words for passage in passages]
    reason = why_not_in("en", words)
    if reason:
        raise InputError(
            f"{name}: {reason}. The predictor's word frequencies are English, so use English text."
        )
    gaze = table[list(CMCL_MEASURES)].to_numpy(np.float32)
    texts = np.repeat(pd.Series([passage.text for passage in passages]).factorize()[0], list(map(len, words)))
    complete = ~np.isnan(gaze).any(axis=1)
    if not complete.any():
        raise InputError(f"{name}: no word has all of {', '.join(CMCL_MEASURES)}. Fill in the empty cells.")
    corpus.repairs["words left out for an empty measure"] += int(np.sum(~complete))
    for repair, count in (+corpus.repairs).items():
        log.info("%s: %s %s.", name, f"{count:,}", repair)
    return Words(lexical_features(words)[complete], gaze[complete], texts[complete])
