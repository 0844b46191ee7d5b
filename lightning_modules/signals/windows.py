"""Reading a passage of any length in overlapping windows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from datamodules.batching.dataset import Dataset
from datamodules.batching.inputs import WINDOW
from lightning_modules.signals.probing import passage_end, probed_rows


@dataclass(frozen=True)
class Windows:
    """Each word is scored in the first window that holds all of it. Later windows repeat it as context."""

    dataset: Dataset
    """With one input for each window. A question's first is the input that a snapshot takes."""
    scored: NDArray[np.int64]
    """[windows, 2]: the range of the passage tokens that each scores."""

    @classmethod
    def over(cls, dataset: Dataset, overlap: int | None, causal: bool) -> Self:
        """`overlap` is in tokens, and at most half a window, which is the default."""
        passages, windows, scored = dataset.inputs.passages, [], []
        for first in dataset.inputs.windows[probed_rows(dataset)]:
            last = passage_end(passages, first["start"])
            room = dataset.input_format.room(first["prompt_end"] - first["prompt_start"])
            context = room // 2 if overlap is None else min(overlap, room // 2)
            words, offset = passages.words[first["start"] : last], first["start"]
            for start, end, *own in _slide(words, first["end"] - offset, room, context, fill=not causal):
                window = first.copy()
                window["start"], window["end"] = offset + start, offset + end
                if dataset.input_format.needs_spans:
                    window["targets"] = _answer_in(window, dataset)
                windows.append(window)
                scored.append(offset + np.array(own))
        inputs = replace(dataset.inputs, windows=np.array(windows, WINDOW))
        return cls(replace(dataset, inputs=inputs), np.array(scored))


def _slide(
    words: NDArray[np.int32], end: int, room: int, context: int, fill: bool
) -> Iterator[tuple[int, int, int, int]]:
    """Each window's range of tokens, and the range that it scores. The first window ends at `end`.

    With `fill`, the last window reaches back until it is as long as the others: attention sums to 1, so the
    words of a short window would seem to get more of it.
    """
    start = done = 0
    while done < len(words):
        whole = end if end == len(words) else int(np.searchsorted(words, words[end]))
        if whole <= done:  # No window can hold this word.
            whole = end
        yield start, end, done, whole
        done = whole
        start = max(0, min(done - context, len(words) - room) if fill else done - context)
        end = min(start + room, len(words))


def _answer_in(window: np.void, dataset: Dataset) -> NDArray[np.int64]:
    """The answer's first and last token within a window's input, or zeros, as in the task's own windows."""
    lead = sum(map(len, dataset.input_format.tokenizer.pair.specials[:2]))
    lead += window["prompt_end"] - window["prompt_start"]
    for own in dataset.inputs.windows[dataset.rows(window["question"])]:
        first, last = own["targets"] - lead + own["start"]
        if own["targets"].any() and window["start"] <= first and last < window["end"]:
            return own["targets"] + own["start"] - window["start"]
    return np.zeros(2, np.int64)
