import numpy as np

from analysis.words.features import areas, layout_features, simulate_boxes, textual_features


def test_textual_features_worked_by_hand():
    features = textual_features(["“Go", "now.”", "It's", "late"], [6, 5, 4, 3], [7, 7, 8, 8])
    assert features.tolist() == [[2, 6, 0, 0, 0], [3, 5, 1, 1, 0], [3, 4, 0, 2, 1], [4, 3, 1, 3, 1]]


def test_the_simulated_display_wraps_at_120_letters_and_indents_paragraphs():
    words, paragraphs = ["a" * 100, "b" * 15, "c", "dd", "e"], [0, 0, 0, 1, 1]
    boxes = simulate_boxes(words, paragraphs)
    assert areas(boxes).tolist() == [14 * 27 * len(word) for word in words]
    assert layout_features(boxes, paragraphs).tolist() == [
        [4 * 14, 0, 0, 0],
        [105 * 14, 1, 0, 0],
        [0, 2, 1, 1],
        [4 * 14, 0, 0, 2],
        [7 * 14, 1, 0, 2],
    ]


def test_rows_survive_jitter_and_a_missing_box():
    boxes = np.array([[0, 0, 9, 20], [10, 3, 19, 22], [np.nan] * 4, [0, 30, 9, 50], [10, 29, 10, 50]])
    assert layout_features(boxes, [0] * 5)[:, 3].tolist() == [0, 0, 0, 1, 1]
    assert layout_features(boxes, [0, 1, 1, 2, 2])[:, 1].tolist() == [0, 1, 2, 0, 1], "no break within a row"
    assert np.isnan(areas(boxes)).tolist() == [False, False, True, False, True]
