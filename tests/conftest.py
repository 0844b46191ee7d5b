import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("GAZETUNE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora, which the project does not ship."""
    if not REAL_DATA.is_dir():
        pytest.skip("set GAZETUNE_TEST_DATA to a folder with the public corpora")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GAZETUNE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
