import pytest

from pirc.engines.client import started_paddle
from tests.engines.support import REAL_PADDLE


@pytest.fixture(scope="module")
def paddle():
    with started_paddle(REAL_PADDLE, 10) as started:
        yield started
