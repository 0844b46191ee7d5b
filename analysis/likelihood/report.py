"""The folder that `analyze.py likelihood` writes: tables, a figure and the page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.likelihood.figure import MOST_ROWS, ranking_figure
from analysis.likelihood.noise import SPLITS
from analysis.likelihood.ranking import Ranking
from analysis.likelihood.sentences import CORPUS, DIGITS, answer, name_of
from analysis.pages import wording
from analysis.pages.command import command_line
from analysis.pages.glossary import TERMS
from analysis.pages.page import Page, Picture, write_page
from analysis.pages.tables import Column, Table
from analysis.style import PAGE_WIDTH, PHONE_WIDTH, save_figure
from analysis.words.targets import TARGETS
from configs.schema.likelihood import LikelihoodConfig
from datamodules.files.outputs import writing_report
from datamodules.files.tables import write_table

PAGE = "report.html"
FILES = [PAGE, "likelihood.csv", "differences.csv", "twins.csv", "ranking.png", "ranking.pdf"]
MOST_PAIRS = 200
STRICT = (
    "; and also from the word's position, cubic splines of its length, frequency and position, the next "
    "word's length and frequency, and flags for a passage's first and last two words, for punctuation, for "
    "capitals and for the commonest words"
)


@dataclass(frozen=True)
class Setting:
    """What was studied, for the page to say."""

    config: LikelihoodConfig
    corpus: str
    condition: str
    readers: int
    """0 for a corpus of averages."""
    rules: str
    """How the readers' times became one for each word."""
    strict: bool
    asked: bool
    """Whether the models were given questions with the passages."""
    account: pd.DataFrame
    """From the rows of the files to those that were averaged."""
    notes: list[str]

    @property
    def target(self) -> str:
        return TARGETS[self.config.target]


def gains_table(ranking: Ranking) -> Table:
    columns = [Column("model"), Column("signal"), _estimate("Gain, nats a word"), Column("p"), Column("q")]
    return Table(ranking.gains, "Each signal against the baseline.", columns, "likelihood.csv")


def write_report(ranking: Ranking, setting: Setting, folder: Path) -> Path:
    """Returns the page's path."""
    rows = setting.account if setting.readers else setting.account.drop(columns="readers")
    with writing_report(folder) as scratch:
        write_table(ranking.gains, scratch / "likelihood.csv")
        write_table(ranking.differences, scratch / "differences.csv")
        if len(ranking.twins):
            write_table(ranking.twins, scratch / "twins.csv")
        picture = _picture(ranking, scratch)
        write_page(
            scratch / PAGE,
            "likelihood.html",
            _page(ranking, setting),
            answer=answer(ranking, setting.target),
            baseline=_baseline(setting),
            twins=_twins_table(ranking),
            picture=picture,
            gains=gains_table(ranking),
            pairs=_pairs_table(ranking),
            rows=Table(rows, "From the files to the rows that were averaged."),
            words=Table(ranking.account, "From the averaged words to those analysed."),
            notes=setting.notes,
            terms=_terms(ranking),
        )
        assert picture.narrow is not None
        picture.narrow.unlink()
        picture.narrow.with_suffix(".pdf").unlink()
    return folder / PAGE


def _page(ranking: Ranking, setting: Setting) -> Page:
    models = [model for model in ranking.gains["model"].unique() if model != CORPUS]
    facts = {
        "Corpus": setting.corpus,
        "Condition": setting.condition,
        "Gaze measure": f"{setting.target} ({setting.config.target})",
        "Readers": f"{setting.readers:,}" if setting.readers else "not named",
        "Analysed": f"{wording.count(ranking.words, 'word')} in {wording.count(ranking.passages, 'passage')}",
        "Baseline": "strict" if setting.strict else "standard",
        "Models": ", ".join(models),
    }
    only = ranking.gains.iloc[0]
    subject = "Which signal best predicts"
    if len(ranking.gains) == 1:
        subject = f"Does {name_of(only['model'], only['signal'])} help to predict"
    return Page(
        title=f"{subject} {setting.target} in {setting.corpus}?",
        facts={name: value for name, value in facts.items() if value},
        methods=_methods(ranking, setting),
        command=command_line("likelihood", setting.config),
        files={
            "likelihood": "Each signal's gain, with its interval and tests.",
            "differences": "Every pair of signals, with the interval and tests of their difference.",
            "twins": "Each signal against the same signal from a network with random weights.",
            "ranking": "The figure.",
        },
    )


def _baseline(setting: Setting) -> str:
    config = setting.config
    length = f"length (the column {config.length_column})" if config.length_column else "length"
    parts = wording.listed([length, "log frequency", "their product", *config.controls])
    before = f" and the {wording.count(config.spillover, 'word')} before it" if config.spillover else ""
    return f"{parts}, for the word{before}{STRICT if setting.strict else ''}"


def _methods(ranking: Ranking, setting: Setting) -> str:
    config = setting.config
    frequencies = Path(config.frequencies).name if config.frequencies else f"wordfreq ({config.language})"
    if config.frequency_column:
        frequencies = f"the column {config.frequency_column}"
    surprisal = ""
    if ((ranking.gains["signal"] == "surprisal") & (ranking.gains["model"] != CORPUS)).any():
        surprisal = (
            "Surprisal was corrected for word boundaries (Pimentel & Meister 2024; Oh & Schuler 2024). "
        )
    twins = ""
    if len(ranking.twins):
        twins = (
            " Signals other than surprisal and entropy were also tested against those of the same network "
            "with random weights, with an adjustment of their own."
        )
    ceiling = ""
    if ranking.ceiling is not None:
        ceiling = f" The noise ceiling was estimated from {SPLITS} random halvings of the readers."
    asked = "The models were given each passage's question too. " if setting.asked else ""
    analysed = f"{wording.count(ranking.words, 'word')} in {wording.count(ranking.passages, 'passage')}"
    return (
        f"We predicted the reading of each word in {setting.corpus} ({analysed}) by ordinary least "
        f"squares. {setting.rules} The baseline predicted it from {_baseline(setting)}. "
        f"Frequencies came from {frequencies}. Each full model added one signal, with the same spillover. "
        f"{surprisal}{asked}"
        "We report the Gaussian log density of held-out values, full model minus baseline, in nats per word, "
        f"under {config.folds}-fold cross-validation by text. Intervals (95%) and two-sided t tests use "
        f"standard errors clustered by text ({wording.count(ranking.texts, 'text')}), and signals were "
        "compared in pairs on the same words. P-values were adjusted by the Benjamini-Hochberg procedure, "
        f"over the signals and separately over the pairs.{twins}{ceiling}"
    )


def _terms(ranking: Ranking) -> list[str]:
    """The glossary's entries for what is ranked."""
    of_models = ranking.gains.loc[ranking.gains["model"] != CORPUS, "signal"]
    return [name for name in of_models.unique() if name in TERMS]


def _estimate(heading: str) -> Column:
    return Column("delta_ll", f"{heading} [95% interval]", DIGITS, sign=True, bounds=("low", "high"))


def _pairs_table(ranking: Ranking) -> Table | None:
    pairs = ranking.differences.head(MOST_PAIRS)
    if pairs.empty:
        return None
    named = pairs.assign(
        higher=list(map(name_of, pairs["model"], pairs["signal"], strict=True)),
        lower=list(map(name_of, pairs["other_model"], pairs["other_signal"], strict=True)),
    )
    caption = "Each pair, on the same words."
    if len(pairs) < len(ranking.differences):
        caption = f"The first {len(pairs)} of {len(ranking.differences):,} pairs, on the same words."
    columns = [
        Column("higher"),
        Column("lower"),
        _estimate("Difference, nats a word"),
        Column("p"),
        Column("q"),
    ]
    return Table(named, caption, columns, "differences.csv")


def _twins_table(ranking: Ranking) -> Table | None:
    if ranking.twins.empty:
        return None
    twin = Column("twin_delta_ll", "Twin's gain", DIGITS, sign=True)
    columns = [Column("model"), Column("signal"), twin, _estimate("Lead over the twin"), Column("q")]
    return Table(ranking.twins, "Each signal against its twin, in nats a word.", columns, "twins.csv")


def _picture(ranking: Ranking, folder: Path) -> Picture:
    gains = ranking.gains
    best, last = gains.iloc[0], gains.head(MOST_ROWS).iloc[-1]
    which = f"the {MOST_ROWS} highest signals" if len(gains) > MOST_ROWS else "each signal"
    alt = f"A dot plot of gains in nats a word. At the top is {_gain_of(best)}."
    return Picture(
        png=save_figure(ranking_figure(ranking, PAGE_WIDTH), folder, "ranking"),
        narrow=save_figure(ranking_figure(ranking, PHONE_WIDTH), folder, "ranking-narrow"),
        title="The ranking",
        caption=f"The gain of {which} over the baseline, with its 95% interval over texts. A dot is filled "
        "where q < 0.05. The intervals are not corrected for the number of signals, and their overlap is no "
        "test of a difference.",
        alt=alt + (f" At the bottom is {_gain_of(last)}." if len(gains) > 1 else ""),
    )


def _gain_of(row: pd.Series) -> str:
    return f"{name_of(row['model'], row['signal'])}, at {wording.signed(row['delta_ll'], DIGITS)}"
