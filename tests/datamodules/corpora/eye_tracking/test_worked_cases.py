"""The made-up exports in $GAZETUNE_TEST_DATA/cases, whose right means were worked by hand."""

import pytest

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, read_corpus

SENTENCES = {"reader": "subj", "passage": "sent", "word_index": "word_pos"}
COUNTED = {"reader": "subj", "passage": "text", "word_index": "pos", "nfix": "fix_count"}


@pytest.mark.parametrize(
    ("name", "columns", "means"),
    [
        ("empty_skips.csv", COUNTED | {"trt": "total_dur", "ffd": "first_dur"}, {"trt": 112.5, "ffd": 87.5}),
        ("repeated_screen_fix.txt", {"passage": "item"}, {"trt": 1100 / 13}),
        ("wrong_text_fix.txt", {"passage": "item"}, {"trt": 900 / 13}),
        ("first_pass_zero.txt", {}, {"ffd": 155, "fixprop": 0.75}),
        ("reader_per_file", {"passage": "para", "word_index": "word_nr", "trt": "total"}, {"trt": 125}),
        ("correct_codes.txt", SENTENCES | {"ffd": "firstfix"}, {"ffd": 125}),
        ("fixations_plain.txt", SENTENCES | {"duration": "fix_duration"}, {"trt": 200, "nfix": 1.25}),
        ("eyekit_ids.csv", {}, {"trt": 200, "gd": 150, "fixprop": 0.75}),
    ],
)
def test_each_case_gives_its_means(real_data, name, columns, means):
    folder = real_data / "cases"
    text = str(folder / name.replace("_fix.txt", "_ia.txt")) if name.endswith("_fix.txt") else None
    options = CorpusOptions(columns=columns, text=text)
    words = average_readers(read_corpus([folder / name], options).table, options)
    assert words[list(means)].mean().to_dict() == pytest.approx(means)
