"""Tables of text in Markdown and in LaTeX, where a name never becomes markup."""

import re

import pandas as pd

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "\n": " "}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # At the start of a row, these would be options of the line break.
)


def markdown(table: pd.DataFrame) -> str:
    header, *rows = (f"| {' | '.join(map(escape_markdown, row))} |" for row in [table.columns, *table.values])
    return "\n".join([header, "|---" * table.shape[1] + "|", *rows])


def escape_markdown(text: str) -> str:
    """An underscore within a word is no markup, so names stay as they are typed."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def latex(table: pd.DataFrame, caption: str) -> str:
    """A table that needs the booktabs and adjustbox packages."""
    header, *rows = (
        " & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in [table.columns, *table.values]
    )
    return "\n".join(
        [
            r"\begin{table}\centering",
            rf"\caption{{{caption.translate(LATEX)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
    )
