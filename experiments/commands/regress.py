"""`analyze.py regress`: tell how well a model's signals, or a corpus's own columns, predict gaze."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.pages.command import command_line
from analysis.pages.wording import count
from analysis.regression.models import PROBE_REMEDY, Model
from analysis.regression.report import PAGE, check_folder, saved_tables, write_report
from analysis.regression.reporting import heat_maps, sentences
from analysis.regression.reporting.sentences import Conclusion
from analysis.regression.results import analyze
from analysis.regression.scoring.selection import select_words
from analysis.regression.study import Study, prepare_study
from analysis.words.notes import corpus_name, counted
from analysis.words.recordings import Mismatch
from analysis.words.text import check_language
from configs.errors import InputError
from configs.schema.regress import RegressConfig
from datamodules.corpora.eye_tracking import corpus_files, read_corpus
from datamodules.corpora.qa import read_questions
from experiments.commands.regress_models import ModelSources, run_heat_maps, short_names
from experiments.terminal.console import console


@dataclass(frozen=True)
class RegressionReport:
    tables: dict[str, pd.DataFrame]
    """Each CSV file beside the page, by its name without the suffix."""
    figures: dict[str, Path]
    """Each figure's PNG, by its name."""
    page: Path
    conclusions: list[Conclusion]
    warnings: list[str]
    notes: list[str]


def regress(config: RegressConfig) -> RegressionReport:
    """Analyse, and write the report into `config.out`."""
    names = short_names([*config.run, *config.model])
    folders = {name: Path(folder).expanduser() for name, folder in zip(names, config.run, strict=False)}
    default_out = next(iter(folders.values()), Path("reports")) / "regression"
    out = Path(config.out or default_out).expanduser()
    inputs = [file for path in config.corpus for file in corpus_files(path)]
    check_folder(out, [*inputs, *filter(None, [config.questions, config.frequencies, config.text])])

    # All that can be refused is refused before any network runs.
    runs = [Model.from_run(folder, name) for name, folder in folders.items()]
    study = _study(config, runs)
    if not config.frequencies:
        check_language(study.questions, config.language)
    select_words(study, runs)
    sources = ModelSources(study, config)
    sources.check(folders)

    maps = run_heat_maps(folders, study, config)
    sources.add_surprisal()
    models = [sources.completed(model, folders[model.name]) for model in runs]
    for name, source in zip(names[len(runs) :], config.model, strict=True):
        models.append(sources.named(name, source))
    results = analyze(study, models)
    command = command_line("regress", config)
    figures = write_report(results, out, [maps], corpus=corpus_name(config.corpus), command=command)

    conclusions = sentences.conclusions(results) + sentences.side_conclusions(results)
    report = RegressionReport(
        saved_tables(results), figures, out / PAGE, conclusions, sentences.warnings(results), results.notes
    )
    for folder in folders.values():
        _send(report, folder, config)
    return report


def run(config: RegressConfig) -> RegressionReport:
    report = regress(config)
    console.print(*report.notes, sep="\n", style="dim", soft_wrap=True)
    for warning in report.warnings:
        console.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
    for conclusion in report.conclusions:
        console.print(f"\n{conclusion.subject}", style="bold", soft_wrap=True)
        evidence = [f"- {line}" for line in conclusion.evidence]
        console.print(conclusion.verdict, *evidence, sep="\n", soft_wrap=True)
    figures = count(len(report.figures), "figure")
    console.print(f"\nWrote {report.page}, with the tables and {figures} beside it.", soft_wrap=True)
    return report


def _study(config: RegressConfig, runs: list[Model]) -> Study:
    given = None
    if config.questions:
        given = read_questions(Path(config.questions).expanduser(), answers_required=False)
    corpus = read_corpus(config.corpus, config) if config.corpus else None
    try:
        if given is None:
            return prepare_study(runs[0].probe.questions if runs else None, corpus, config)
        study = prepare_study(given.questions, corpus, config)
    except Mismatch as error:
        if given is None:
            problem = f"The corpus does not match the probe set of {runs[0].name}. {error} {PROBE_REMEDY}"
        else:
            problem = f"The corpus does not match {config.questions}. {error} Check both files."
        raise InputError(problem) from error
    study.notes += counted(given.repairs, "Repairs to the questions")
    return study


def _send(report: RegressionReport, run: Path, config: RegressConfig) -> None:
    """To the run's W&B run, if it has one. What comes from an eye-tracking file goes only on request."""
    if config.corpus and not config.upload:
        return
    from experiments.runs.tracking import log_report

    figures = dict(report.figures)
    if not config.upload:
        figures.pop(heat_maps.NAME, None)  # A masked head's attention shows the gaze that it was given.
    # Passage ids come from the corpus, where they might name a participant.
    tables = {name: table for name, table in report.tables.items() if "passage" not in table}
    log_report(run, figures, tables)
