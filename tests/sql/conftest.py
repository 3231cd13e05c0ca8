from contextlib import ExitStack

import pytest

from tests.checks import unavailable
from tests.sql.sessions import DIALECTS, Session
from xgbcodegen.errors import ToolchainError
from xgbcodegen.running.sql import open_engine


@pytest.fixture(scope="session", params=DIALECTS)
def session(request):
    """Each engine is started once."""
    with ExitStack() as stack:
        try:
            engine = stack.enter_context(open_engine(request.param))
        except ToolchainError as error:
            unavailable(str(error))
        yield Session(request.param, engine)
