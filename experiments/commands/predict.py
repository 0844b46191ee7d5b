"""`analyze.py predict`: predicted gaze for a text file, as a word table."""

from pathlib import Path

from configs.schema.predict import PredictConfig
from datamodules.corpora.eye_tracking import predicted_table, write_word_table
from datamodules.corpora.plain_text import read_passages
from datamodules.files.outputs import check_outputs
from datamodules.files.tables import check_table_name
from experiments.terminal.console import console
from lightning_modules.predictors.ensemble import GazePredictor


def run(config: PredictConfig) -> None:
    check_table_name(out := Path(config.out).expanduser())
    check_outputs(out.parent, [out.name])
    passages = read_passages(Path(config.text).expanduser())
    predictor = GazePredictor(config.checkpoint, config.weights)
    values = predictor.predict([passage.words for passage in passages])
    table = predicted_table(passages, values.astype(float).round(3)).dropna(axis="columns", how="all")
    write_word_table(table.assign(unit=predictor.unit), out)
    console.print(f"Wrote predicted gaze for {len(table):,} words in {len(passages):,} passages to {out}.")
