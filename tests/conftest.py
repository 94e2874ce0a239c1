import pytest

from csbp.kernels import BUILDS


@pytest.fixture(params=BUILDS)
def build(request, monkeypatch):
    """Runs a test on each build of the kernels that this processor can run."""
    monkeypatch.setenv("CSBP_BUILD", request.param)
    return request.param
