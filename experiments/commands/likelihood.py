"""`analyze.py likelihood`: rank models and signals by how much they help to predict reading times."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.likelihood.design import BaselineDesign, column_values
from analysis.likelihood.noise import reader_noise
from analysis.likelihood.ranking import Ranking, SignalLabel, rank
from analysis.likelihood.report import FILES, Setting, gains_table, write_report
from analysis.likelihood.sentences import CORPUS, Finding, answer
from analysis.words.features import Floats
from analysis.words.notes import corpus_name
from analysis.words.sheet import WordSheet
from analysis.words.targets import gaze_rules, measured
from configs.errors import InputError
from configs.schema.likelihood import Baseline, LikelihoodConfig
from configs.schema.regress import Target
from datamodules.corpora.eye_tracking import average_readers, read_corpus
from datamodules.files.outputs import check_report
from experiments.commands.regress_models import short_names, split_step
from experiments.signal_columns import SignalSource, given_questions, input_files
from experiments.terminal.console import console, print_table

SHOWN_ROWS = 20
STANDARD_SIGNALS = "surprisal", "entropy"
"""The field tests these against the standard baseline alone. Others also get the strict one, and twins."""

Signals = dict[SignalLabel, Floats]


@dataclass(frozen=True)
class LikelihoodReport:
    ranking: Ranking
    answer: Finding
    page: Path
    notes: list[str]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each CSV file beside the page, by its name without the suffix."""
        ranking = self.ranking
        return {"likelihood": ranking.gains, "differences": ranking.differences, "twins": ranking.twins}


def likelihood(config: LikelihoodConfig) -> LikelihoodReport:
    """Run the test, and write the report into `config.out`."""
    out = Path(config.out).expanduser()
    check_report(out, FILES, inputs=input_files(config))
    questions = given_questions(config)
    readings, account = measured(read_corpus(config.corpus, config), config)
    conditions = sorted(readings["condition"].unique())
    if len(conditions) > 1:
        choices = ", ".join(conditions)
        raise InputError(f"The corpus has several conditions. Set condition to one of: {choices}.")
    sheet = WordSheet.of_corpus(average_readers(readings, config), questions, config)

    # All that can be refused is refused before any network runs.
    of_models = _model_signals(sheet, config)
    signals = {
        SignalLabel(CORPUS, name): column_values(sheet, name, "signals")
        for name in config.signals
        if name in sheet.own or name not in of_models
    }
    strict = config.baseline == Baseline.strict
    if config.baseline == Baseline.auto and set(of_models).difference(STANDARD_SIGNALS):
        strict = True
        sheet.notes.append("The baseline is the strict one, as attention can gain from a word's place alone.")
    design = BaselineDesign.of(sheet, config, strict)
    design.usable(signals.values())
    sources = _sources(of_models, sheet, config)

    twins: Signals = {}
    for model, source in sources.items():
        signals |= _labelled(model, source)
        untrained = [name for name in source.signals if name not in STANDARD_SIGNALS]
        if config.random_weights and untrained:
            twin = SignalSource(source.source, source.step, untrained, sheet, config)
            twins |= _labelled(model, twin, config.seed)

    ranking = rank(design, signals, twins, reader_noise(readings, sheet.words, config))
    setting = Setting(
        config=config,
        corpus=corpus_name(config.corpus),
        condition=conditions[0],
        readers=account.remainders[-1].readers,
        rules=gaze_rules(readings, config, Target(config.target)),
        strict=strict,
        asked=bool(sources) and any(question.text for question in sheet.questions),
        account=account.table(),
        notes=sheet.notes,
    )
    page = write_report(ranking, setting, out)
    return LikelihoodReport(ranking, answer(ranking, setting.target), page, sheet.notes)


def run(config: LikelihoodConfig) -> LikelihoodReport:
    report = likelihood(config)
    for note in report.notes:
        console.print(note, style="dim", soft_wrap=True)
    cells = gains_table(report.ranking).as_text().head(SHOWN_ROWS)
    print_table(list(cells), cells.to_numpy())
    evidence = [f"- {line}" for line in report.answer.evidence]
    console.print(report.answer.claim, *evidence, sep="\n", soft_wrap=True)
    console.print(f"\nWrote {report.page}, with the tables and the figure beside it.", soft_wrap=True)
    return report


def _model_signals(sheet: WordSheet, config: LikelihoodConfig) -> list[str]:
    """The names that the models are asked for. A name that is also a column is ranked both ways."""
    if not config.model:
        lacking = [name for name in config.signals if name not in sheet.own]
        if lacking:
            raise InputError(
                f"The corpus has no column {lacking[0]}. Give a model for it, as in model=gpt2, or name one "
                f"of the corpus's own columns: {', '.join(sheet.own) or 'it has none'}."
            )
        return []
    from experiments.word_signals import is_signal

    names = [name for name in config.signals if is_signal(name) or name not in sheet.own]
    if not names:
        raise InputError("signals= names only columns of the corpus, so model= has nothing to give. Add one.")
    return names


def _sources(names: list[str], sheet: WordSheet, config: LikelihoodConfig) -> dict[str, SignalSource]:
    """By the model's name in the report."""
    sources = {}
    for label, model in zip(short_names(config.model), config.model, strict=True):
        source, step = split_step(model)
        own = names
        if config.where_possible:
            from experiments.word_signals import possible_signals

            own = possible_signals(source, names, step) or names  # A model that can give none is refused.
        # A run folder can have any name, even that which stands for the user's own columns.
        label = f"{label} (model)" if label == CORPUS else label
        sources[label] = SignalSource(source, step, own, sheet, config)
    for name in names:
        if not any(name in source.signals for source in sources.values()):
            raise InputError(f"None of the models can give {name}. Leave it out, or add a model that can.")
    return sources


def _labelled(model: str, source: SignalSource, twin_seed: int | None = None) -> Signals:
    columns = source.columns(twin_seed)
    return {SignalLabel(model, name): values[:, None].astype(float) for name, values in columns.items()}
