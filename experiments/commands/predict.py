"""`analyze.py predict`: predicted gaze for a text file, as a word table."""

from pathlib import Path

import pandas as pd

from configs.schema.predict import PredictConfig
from datamodules.corpora.eye_tracking import predicted_table, write_word_table
from datamodules.corpora.plain_text import read_passages
from datamodules.files.outputs import check_output, writing
from datamodules.files.tables import check_table_name
from experiments.terminal.console import console, print_table
from lightning_modules.predictors.ensemble import GazePredictor

SHOWN_WORDS = 8


def predict(config: PredictConfig) -> pd.DataFrame:
    """The word table of predicted gaze, a row per word. It is written too if `config.out` names a file."""
    out = Path(config.out).expanduser() if config.out else None
    if out:
        check_table_name(out)
        check_output(out, [config.text])
    passages = read_passages(Path(config.text).expanduser(), config.encoding)
    predictor = GazePredictor(config.checkpoint, config.weights)
    values = predictor.predict([passage.words for passage in passages])
    table = predicted_table(passages, values.astype(float).round(3)).dropna(axis="columns", how="all")
    table = table.assign(unit=predictor.unit)
    if out:
        with writing(out) as scratch:
            write_word_table(table, scratch)
    return table


def run(config: PredictConfig) -> pd.DataFrame:
    table = predict(config)
    shown = table.drop(columns=["source", "unit"]).head(SHOWN_WORDS)
    print_table(list(shown), shown.itertuples(index=False))
    size = f"{len(table):,} words in {table['passage'].nunique():,} passages"
    if config.out:
        console.print(f"Wrote predicted gaze for {size} to {config.out}.", soft_wrap=True)
    else:
        console.print(f"Predicted gaze for {size}. Give out=FILE to keep it.")
    return table
