"""The two command lines. Heavy libraries load only once the arguments are known to be good."""

import sys
from importlib import import_module

from configs.schema.train import TrainConfig
from experiments.cluster import requeue_at_time_limit
from experiments.terminal import options
from experiments.terminal.console import console, print_table, short_errors

# Each has its `...Config` in configs/schema/NAME.py and its `run` in experiments/commands/NAME.py.
COMMANDS = {
    "inspect": "Show what was understood of an eye-tracking file, and write it as a word table.",
    "regress": "Tell how human-like a model's attention is.",
    "signals": "Write a table of words with their gaze and a model's surprisal, attention or saliency.",
    "likelihood": "Rank models and signals by how much they help to predict reading times.",
    "compare": "Tell whether gaze helped, across the runs in a folder.",
    "evaluate": "Score finished runs on a new file, each with its own mask and settings.",
    "answer": "Answer new questions with a trained run.",
    "predict": "Predict gaze for a text file.",
    "build_qa": "Build a question set from an eye-tracking corpus.",
    "fit_lexical": "Fit the lexical gaze predictor.",
    "dashboard": "Create a W&B dashboard for a project's runs.",
}
HELP, MULTIRUN = {"-h", "--help"}, {"-m", "--multirun"}


def train() -> None:
    from experiments.compose import choices, compose

    arguments = [argument for argument in sys.argv[1:] if argument not in MULTIRUN]
    with short_errors():
        if HELP.intersection(arguments):
            console.print("Usage: train.py [-m] group=choice ... key=value ...   (-m sweeps over a,b,c)")
            print_table(
                ("Group", "Choices"), ((group, ", ".join(names)) for group, names in choices().items())
            )
            print_table(("Key", ""), map(options.describe, options.options(TrainConfig)))
        elif MULTIRUN.intersection(sys.argv):
            with requeue_at_time_limit():
                import_module("experiments.sweeps.launch").sweep(arguments)
        else:
            config = compose(arguments)
            with requeue_at_time_limit():
                import_module("experiments.training").train(config)


def analyze() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    with short_errors():
        if name in HELP:
            console.print("Usage: analyze.py COMMAND key=value ...   (COMMAND --help lists its keys)")
            print_table(("Command", ""), COMMANDS.items())
            return
        if name not in COMMANDS:
            raise options.unknown("command", name, list(COMMANDS))
        schema = schema_of(name)
        if HELP.intersection(arguments):
            console.print(COMMANDS[name])
            print_table(("Key", ""), map(options.describe, options.options(schema)))
            return
        config: object = options.parse(schema, arguments)
        import_module(f"experiments.commands.{name}").run(config)


def schema_of(command: str) -> type:
    return getattr(import_module(f"configs.schema.{command}"), f"{command.title().replace('_', '')}Config")
