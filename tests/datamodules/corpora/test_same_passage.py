import hashlib

import numpy as np

from datamodules.corpora.passages import Passage
from datamodules.corpora.same_passage import passage_groups, passage_key, stored_passage_groups

RUN = "one two three four five six seven eight nine ten eleven"


def test_the_key_is_the_one_that_runs_have_always_stored():
    (stored,) = np.frombuffer(hashlib.sha256("Café.".encode()).digest()[:8], "<u8")
    assert passage_key(Passage("any id", "Café.")) == stored


def test_twelve_shared_words_join_passages_and_eleven_do_not():
    texts = [f"So {RUN} twelve.", f"And {RUN} dozen.", f"{RUN.upper()}, twelve, more"]
    assert passage_groups([Passage("p", text) for text in texts]).tolist() == [0, 1, 0]


def test_the_levels_of_a_paragraph_are_one_passage_with_or_without_their_text():
    passages = [Passage("2_2_1_Adv", "Hard."), Passage("2_2_2_Adv", "Next."), Passage("2_2_1_Ele", "Easy.")]
    assert passage_groups(passages).tolist() == [0, 1, 0]
    ids = [f"{passage.id}_0" for passage in passages]
    keys = list(map(passage_key, passages))
    assert stored_passage_groups([*ids, "other"], [*keys, keys[1]]).tolist() == [0, 1, 0, 1]
