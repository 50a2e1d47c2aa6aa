import os
import random
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.databases import any_database, database  # noqa: F401
from tests.node import node  # noqa: F401

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a background job
os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("dgp", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("dgp")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A fit without a seed follows the global generators."""
    random.seed(0)
    np.random.seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs the browser or a database server belongs to the second command."""
    for item in items:
        if "browser" in item.fixturenames or re.search(r"\[.*(postgres|mysql)", item.name):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("DGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the benchmark data is absent: set DGP_DATA to its folder")
    return folder
