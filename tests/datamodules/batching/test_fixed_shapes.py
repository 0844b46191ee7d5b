from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from datamodules.batching.fixed_shapes import FixedShapes, best_budgets
from datamodules.batching.loaders import Stage, TrainingSteps, Worker
from datamodules.corpora.qa import locate


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12))
def test_the_budgets_are_as_good_as_any_that_a_full_search_finds(needs):
    def total(budgets):
        return sum(min(budget for budget in budgets if budget >= need) for need in needs)

    found = best_budgets(np.array(needs), 3).tolist()
    assert len(found) <= 3
    assert found == sorted(set(found))
    assert total(found) == min(total([*others, max(needs)]) for others in combinations(needs * 2, 2))


def test_every_step_of_a_run_fits_one_of_the_shapes(build):
    questions = [question for question in locate("sample", "train").read().questions if not question.options]
    dataset = build(questions[:40], "max_length=96")[1]
    steps = TrainingSteps([Stage(dataset, 30)], 5, 0, Worker(10**6))
    shapes, sizes = FixedShapes.of(steps), steps.sizes()
    for (batch,), size in zip(steps, sizes.tolist(), strict=True):
        assert size == [len(batch.lengths), len(batch.ids)]
        filled = shapes.fill(batch)
        assert len(filled.ids) in shapes.budgets
        assert filled.present.shape == (shapes.inputs, shapes.length)
        assert filled.present.sum(1).tolist() == filled.lengths
        assert min(filled.lengths) > 0
        assert filled.ids[: len(batch.ids)].equal(batch.ids)
