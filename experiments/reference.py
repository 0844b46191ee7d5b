"""The config reference, drawn from the schema: `python -m experiments.reference > docs/configuration.md`."""

from configs.schema.train import TrainConfig
from experiments.cli import COMMANDS, schema_of
from experiments.compose import choices
from experiments.terminal.options import describe, options

INTRODUCTION = """# Config reference

Arguments are `key=value`, with lists as `key=[a,b]`. Each key is shown with its default, or with its choices
and the default first. A group's choice can change defaults: `data=race` sets `max_length=512`, and the files
in `configs/` show the rest. This page is written by `python -m experiments.reference`.
"""


def reference() -> str:
    groups = [(group, ", ".join(f"`{name}`" for name in names)) for group, names in choices().items()]
    parts = [INTRODUCTION, "## train.py\n", _table("Group", "Choices", groups), _keys(TrainConfig)]
    for name, summary in COMMANDS.items():
        parts += [f"## analyze.py {name}\n\n{summary}\n", _keys(schema_of(name))]
    return "\n".join(parts)


def _keys(schema: type) -> str:
    return _table("Key", "Meaning", [describe(option) for option in options(schema)])


def _table(left: str, right: str, rows: list[tuple[str, str]]) -> str:
    cells = [(f"`{key}`", text) for key, text in rows]
    lines = (
        " | ".join(cell.replace("|", r"\|") for cell in row)
        for row in [(left, right), ("---", "---"), *cells]
    )
    return "".join(f"| {line} |\n" for line in lines)


if __name__ == "__main__":
    print(reference(), end="")
