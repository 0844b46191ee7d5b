"""Tokenizing, and the one map from tokens to words, which carries gaze down and attention up."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import tokenizers
from numpy.typing import NDArray

from datamodules.batching.batch import starts_of
from datamodules.corpora.passages import Passage

CHUNK = 4000  # texts at a time: the library's encodings take over 100 bytes a token


@dataclass(frozen=True)
class Tokens:
    """The tokens of many texts, end to end, with no special tokens."""

    ids: NDArray[np.int32]
    words: NDArray[np.int32]
    """The word of each token within its own text. A token of white space counts with the next word."""
    spans: NDArray[np.int32]
    """[tokens, 2]: the characters of each, without white space. Empty unless asked for."""
    bounds: NDArray[np.int64]
    """[texts + 1]: where each text's tokens begin."""


class Template(NamedTuple):
    """The special tokens around one text or two, and the token type of each stretch."""

    specials: list[list[int]]
    """Before the first text and after each."""
    types: list[list[int]]
    text_types: list[int]

    @property
    def size(self) -> int:
        return sum(map(len, self.specials))


class Tokenizer:
    """A model's tokenizer, set so that every text is only text and is never cut or padded.

    A decoder's tokenizer has no separator and often no special tokens, so `start` names the token that opens
    each input. A line break then parts two texts, and the input ends with the last token of its text.
    """

    def __init__(self, backend: tokenizers.Tokenizer, start: int | None = None) -> None:
        state = json.loads(backend.to_str()) | {"truncation": None, "padding": None}
        identity = state if start is None else [state, start]
        self.checksum = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        special = {token["content"] for token in state["added_tokens"] if token["special"]}
        if state["model"]["type"] == "Unigram":
            # Its vocabulary would match a literal "<pad>". No piece holds a space, so a leading one hides it.
            vocabulary = state["model"]["vocab"]
            state["model"]["vocab"] = [
                [" " * (piece in special) + piece, score] for piece, score in vocabulary
            ]
        self._backend = tokenizers.Tokenizer.from_str(json.dumps(state))
        # For BERT's kind, a space always parts two tokens and never changes one.
        self._spaces_part = (state["pre_tokenizer"] or {}).get("type") == "BertPreTokenizer" and not any(
            " " in token["content"] for token in state["added_tokens"]
        )
        self.causal = start is not None
        if start is None:
            self.single, self.pair = self._template(None), self._template("a")
        else:
            line_break = self._backend.encode("\n", add_special_tokens=False).ids
            self.single = Template([[start], []], [[0], []], [0])
            self.pair = Template([[start], line_break, []], [[0], [0] * len(line_break), []], [0, 0])

    def __call__(self, texts: Sequence[Passage], *, spans: bool = False) -> Tokens:
        chunks = [self._chunk(texts[start : start + CHUNK], spans) for start in range(0, len(texts), CHUNK)]
        ids, words, characters, counts = map(np.concatenate, zip(*chunks, strict=True))
        return Tokens(ids, words, characters, np.cumsum([0, *counts]))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [str(self._backend.id_to_token(id)).strip() for id in ids]

    def _chunk(self, texts: Sequence[Passage], keep_spans: bool) -> tuple[NDArray, ...]:
        # Blank text has no word to own a token.
        strings = [text.text if text.text.strip() else "" for text in texts]
        ids, offsets, counts = (self._encode_by_stretch if self._spaces_part else self._encode)(strings)
        words, spans = align(offsets, counts, texts)
        return ids, words, spans if keep_spans else spans[:0].copy(), counts

    def _encode(self, strings: list[str]) -> tuple[NDArray, NDArray, NDArray]:
        """The ids and the [tokens, 2] offsets of all strings end to end, and how many tokens each has."""
        self._backend.encode_special_tokens = True  # As plain text. Set here, since a copy would lose it.
        encodings = self._backend.encode_batch(strings, add_special_tokens=False)
        counts = np.array([len(encoding) for encoding in encodings])
        ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
        offsets = chain.from_iterable(chain.from_iterable(encoding.offsets for encoding in encodings))
        return ids, np.fromiter(offsets, np.int64).reshape(-1, 2), counts

    def _encode_by_stretch(self, strings: list[str]) -> tuple[NDArray, NDArray, NDArray]:
        """The same, several times faster: each distinct stretch between spaces is encoded only once."""
        stretches = " ".join(strings).split(" ")
        distinct = {stretch: code for code, stretch in enumerate(dict.fromkeys(stretches))}
        codes = np.fromiter(map(distinct.__getitem__, stretches), np.int64, len(stretches))
        ids, offsets, sizes = self._encode(list(distinct))

        per_string = np.array([string.count(" ") + 1 for string in strings])
        firsts = starts_of(per_string)
        places = starts_of(np.array([len(stretch) + 1 for stretch in distinct])[codes])
        places -= np.repeat(places[firsts], per_string)  # Of each stretch in its own string.
        counts = sizes[codes]
        tokens = np.repeat(starts_of(sizes)[codes] - starts_of(counts), counts) + np.arange(counts.sum())
        offsets = offsets.take(tokens, axis=0) + np.repeat(places, counts)[:, None]
        return ids[tokens], offsets, np.add.reduceat(counts, firsts)

    def _template(self, second: str | None) -> Template:
        encoding = self._backend.encode("a", second)
        template = Template([[]], [[]], [])
        for id, type, special in zip(
            encoding.ids, encoding.type_ids, encoding.special_tokens_mask, strict=True
        ):
            if special:
                template.specials[-1].append(id)
                template.types[-1].append(type)
            elif template.specials[-1]:
                template.text_types.append(type)
                template.specials.append([])
                template.types.append([])
        return template


def align(
    offsets: NDArray[np.int64], counts: NDArray[np.int64], texts: Sequence[Passage]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The word of each token, and its characters trimmed to that word.

    `offsets` is [tokens, 2] for all texts end to end, and `counts` the tokens of each text. A token
    goes by its last character, as its first may be a space or something that the tokenizer dropped.
    """
    spans = [text.spans for text in texts]
    word_counts = np.array([len(words) for words in spans])
    first_words = starts_of(word_counts)
    shifts = np.cumsum([0, *(len(text.text) + 1 for text in texts[:-1])])
    all_words = np.concatenate(spans)
    owners = np.repeat(np.arange(len(texts)), counts)

    last_characters = np.maximum(offsets[:, 1] - 1, offsets[:, 0]) + shifts[owners]
    words = np.searchsorted(all_words[:, 1] + np.repeat(shifts, word_counts), last_characters, side="right")
    words = np.minimum(words, (first_words + word_counts - 1)[owners])
    own = all_words.take(words, axis=0)
    trimmed = np.stack([np.clip(edge, own[:, 0], own[:, 1]) for edge in offsets.T], axis=1)
    return (words - first_words[owners]).astype(np.int32), trimmed.astype(np.int32)
