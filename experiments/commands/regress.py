"""`analyze.py regress`: tell how human-like a model's attention is."""

from pathlib import Path

from analysis.regression.models import PROBE_REMEDY, Model
from analysis.regression.report import PAGE, check_folder, saved_tables, write_report
from analysis.regression.reporting import sentences
from analysis.regression.results import RegressionResults, analyze
from analysis.regression.scoring.selection import select_words
from analysis.regression.study import Study, prepare_study
from analysis.words.notes import counted
from analysis.words.recordings import Mismatch
from analysis.words.text import check_language
from configs.errors import InputError
from configs.schema.regress import RegressConfig
from datamodules.corpora.eye_tracking import corpus_files, read_corpus
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Question
from datamodules.stored.runs import RECORD
from experiments.commands.regress_models import named_models, run_heat_maps, runs_with_twins, short_names
from experiments.terminal.console import console


def run(config: RegressConfig) -> None:
    names = short_names([*config.run, *config.model])
    folders = {name: Path(folder).expanduser() for name, folder in zip(names, config.run, strict=False)}
    out = (
        Path(config.out).expanduser()
        if config.out
        else next(iter(folders.values()), Path("reports")) / "regression"
    )
    inputs = [file for path in config.corpus for file in corpus_files(path)]
    check_folder(out, [*inputs, *filter(None, [config.questions, config.frequencies, config.text])])
    runs = [Model.from_run(folder, name) for name, folder in folders.items()]
    study = _study(config, runs)
    if not config.frequencies:
        check_language(study.questions, config.language)
    select_words(study, runs)  # Too few usable passages are refused before any network runs.
    heat_maps = run_heat_maps(folders, study, config)
    if config.surprisal:
        from experiments.word_signals import word_signals

        alone = [Question(question.id, question.passage) for question in study.questions]
        nats = word_signals(config.surprisal, alone, ["surprisal"])[1]["surprisal"]
        study.add_surprisal(nats, config.surprisal)

    named = named_models(study, config, names[len(runs) :])
    runs = runs_with_twins(runs, folders, study, config)
    results = analyze(study, [*runs, *named])
    figures = write_report(results, out, [heat_maps])
    _print(results)
    console.print(
        f"Wrote {out / PAGE}, with the tables and {len(figures)} figures beside it.", soft_wrap=True
    )
    for folder in folders.values():
        if (folder / RECORD).exists():
            from experiments.runs.tracking import log_report

            # Passage ids come from the corpus, where they might name a participant.
            tables = {name: table for name, table in saved_tables(results).items() if "passage" not in table}
            log_report(folder, figures, tables)


def _study(config: RegressConfig, runs: list[Model]) -> Study:
    questions = (
        read_questions(Path(config.questions).expanduser(), answers_required=False)
        if config.questions
        else None
    )
    corpus = read_corpus(config.corpus, config) if config.corpus else None
    try:
        if questions:
            study = prepare_study(questions.questions, corpus, config)
            study.notes += counted(questions.repairs, "Questions")
            return study
        return prepare_study(runs[0].probe.questions if runs else None, corpus, config)
    except Mismatch as error:
        if questions:
            raise InputError(
                f"The corpus does not match {config.questions}. {error} Check both files."
            ) from error
        raise InputError(
            f"The corpus does not match the probe set of {runs[0].name}. {error} {PROBE_REMEDY}"
        ) from error


def _print(results: RegressionResults) -> None:
    console.print(*results.notes, sep="\n", style="dim", soft_wrap=True)
    for warning in sentences.warnings(results):
        console.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
    for finding in sentences.findings(results):
        console.print(f"\n{finding.subject}", style="bold", soft_wrap=True)
        console.print(finding.verdict, *(f"- {line}" for line in finding.evidence), sep="\n", soft_wrap=True)
    console.print()
