import doctest

import pandas as pd
import pytest

from analysis.pages import wording
from analysis.pages.tables import Table


def test_the_examples_of_wording_hold():
    failed, attempted = doctest.testmod(wording)
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ({"rows": -1507}, ["−1,507"]),
        ({"p": 1e-9}, ["< 0.001"]),
        ({"r": 0.2, "low": -0.0001, "high": 0.4}, ["0.200 [−0.0001, 0.400]"]),
        ({"r": float("nan")}, ["–"]),
    ],
)
def test_cells_are_written_for_reading(row, cells):
    assert Table(pd.DataFrame([row]), "").as_text().values.tolist() == [cells]
