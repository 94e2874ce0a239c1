import signal

import pytest

from csbp.kernels import BUILDS

# A background job starts with Ctrl-C ignored, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=BUILDS)
def build(request, monkeypatch):
    """Runs a test on each build of the kernels that this processor can run."""
    monkeypatch.setenv("CSBP_BUILD", request.param)
    return request.param
