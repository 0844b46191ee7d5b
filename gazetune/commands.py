"""The commands as functions. Each takes the keys of its command, which docs/configuration.md lists."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from experiments.cli import schema_of
from experiments.terminal.options import parse
from gazetune.arguments import arguments

if TYPE_CHECKING:
    from analysis.comparison.reporting.report import ComparisonReport
    from experiments.commands.inspect import Inspection
    from experiments.commands.likelihood import LikelihoodReport
    from experiments.commands.regress import RegressionReport


@dataclass(frozen=True)
class TrainedRun:
    folder: Path
    metrics: pd.DataFrame
    """In percent: a column for each score, and a row for `validation` and, if there is one, for `test`."""

    @property
    def history(self) -> pd.DataFrame:
        """The curves, by step."""
        return pd.read_csv(self.folder / "history.csv", index_col="step")


def train(**keys: Any) -> TrainedRun:
    """Fine-tune a model. A run that was interrupted resumes, and one that is finished is only read.

    Args:
        model: A preset such as `bert`. `model__name` takes any hub id or folder.
        data: The data set, which also sets the task.
        mask: How gaze biases the attention. `mask__scale` is its strength, in logits.

    Returns:
        The run's `folder`, its `metrics` in percent with a row for each split, and its `history` by step.

    >>> short = {"max_steps": 3, "enable_progress_bar": False}
    >>> run = gazetune.train(mask="augmented_ffd", trainer=short, logger="none", run_dir="runs/first")
    >>> list(run.metrics)[:2], int(run.history.index.max())
    (['exact_match', 'f1'], 3)
    """
    from experiments.compose import compose
    from experiments.runs.folder import RunFolder
    from experiments.runs.plan import Plan
    from experiments.training import finish

    folder = RunFolder(Plan.of(compose(arguments(keys))))
    return TrainedRun(folder.path, pd.DataFrame.from_dict(finish(folder), orient="index"))


def answer(**keys: Any) -> pd.DataFrame:
    """Answer new questions with a trained run, under the bias that it learnt with.

    Args:
        run: A run folder, or a question-answering model on the hub.
        questions: A file of questions. Or give one `passage` and its `question` as text.

    Returns:
        A row for each question: `id`, `question`, `answer`, and the answer's `probability` from 0 to 1.

    >>> gazetune.answer(run="runs/first", passage="noon", question="When does it leave?")["answer"].item()
    'noon'
    """
    return _call("answer", keys)


def evaluate(**keys: Any) -> pd.DataFrame:
    """Score finished runs on a new file, each with its own mask and settings.

    Args:
        runs: Folders that hold runs. Each run keeps its new scores, where `compare` finds them.
        questions: A file of questions with their answers.

    Returns:
        A row for each run: its folder as `run`, its scores in percent, and the number of `questions`.

    >>> list(gazetune.evaluate(runs="runs", questions="questions.json"))[:3]
    ['run', 'exact_match', 'f1']
    """
    return _call("evaluate", keys)


def compare(**keys: Any) -> ComparisonReport:
    """Tell whether gaze helped, and write the report.

    Args:
        runs: Folders that hold runs, at any depth.
        metric: The score that is tested. Differences are in points, or in nats for `log_likelihood`.

    Returns:
        The `verdicts` in words, the `tables` as DataFrames and the `figures`, each by its name.

    >>> sorted(gazetune.compare(runs="runs").tables)
    ['differences', 'questions', 'runs', 'scores']
    """
    return _call("compare", keys)


def inspect(**keys: Any) -> Inspection:
    """Read eye-tracking files, and show what was understood.

    Args:
        corpus: One file or several.
        columns: The word table's names for the file's own columns, as in `{"trt": "DwellTime"}`.

    Returns:
        `corpus.table` with a row for each reader and word, `words` averaged over the readers, and their
        `means`. Durations are in milliseconds.

    >>> gazetune.inspect(corpus="gaze.csv").words["word"].head(2).tolist()
    ['The', 'ferry']
    """
    return _call("inspect", keys)


def signals(**keys: Any) -> pd.DataFrame:
    """A model's signals for each word, beside the gaze and the word's textual features.

    Args:
        corpus: Eye-tracking files. Or give `text`, a text file, which needs no gaze.
        model: A preset such as `gpt2`, a hub id or a run folder.
        signals: Their names. Surprisal and entropy are in nats.

    Returns:
        A row for each word, with `passage`, `word_index`, `word`, and a column for each signal.

    >>> words = gazetune.signals(text="story.txt", model="gpt2", signals=["surprisal", "entropy"])
    >>> list(words)[-2:]
    ['surprisal', 'entropy']
    """
    return _call("signals", keys).words


def likelihood(**keys: Any) -> LikelihoodReport:
    """Rank models and signals by how much better than a baseline they predict reading times.

    Args:
        corpus: Eye-tracking files.
        model: One model or several.
        signals: Their names.
        target: The reading time, such as `gd`.
        out: The report's folder.

    Returns:
        The `tables` as DataFrames, with gains in nats a word, and the path of the `page`.

    >>> report = gazetune.likelihood(corpus="gaze.csv", model="gpt2", target="trt", out="ranking")
    >>> list(report.tables["likelihood"])
    ['model', 'signal', 'delta_ll', 'low', 'high', 'p', 'q']
    """
    return _call("likelihood", keys)


def regress(**keys: Any) -> RegressionReport:
    """Tell how human-like a model's reading is, by regression on gaze, and write the report.

    Args:
        corpus: Eye-tracking files.
        model: One model or several. Or give `run`, for its snapshots.
        target: The gaze measure to predict.
        out: The report's folder.

    Returns:
        The `tables` as DataFrames, with scores as Pearson's r on held-out passages, and the paths of the
        `figures` and the `page`.

    >>> report = gazetune.regress(corpus="gaze.csv", model="bert", permutations=19, out="report")
    >>> report.page.name, "r" in report.tables["regression"]
    ('report.html', True)
    """
    return _call("regress", keys)


def predict(**keys: Any) -> pd.DataFrame:
    """Predict gaze for a text that nobody has read.

    Args:
        text: A text file, with an empty line between passages.
        checkpoint: Trained predictors. Without any, the built-in one for English.

    Returns:
        A word table: a row for each word, with five measures on the CMCL scale of 0 to 100.

    >>> gazetune.predict(text="story.txt")["source"].unique().tolist()
    ['predicted']
    """
    return _call("predict", keys)


def build_qa(**keys: Any) -> pd.DataFrame:
    """Write questions about the passages of an eye-tracking corpus, with a model.

    Args:
        corpus: Eye-tracking files.
        out: The folder for the question set.

    Returns:
        A row for each question that was written, with its `verdict` and, if it is kept, its `split`.
    """
    return _call("build_qa", keys)


def _call(command: str, keys: dict[str, Any]) -> Any:
    config: object = parse(schema_of(command), arguments(keys))
    return getattr(import_module(f"experiments.commands.{command}"), command)(config)
