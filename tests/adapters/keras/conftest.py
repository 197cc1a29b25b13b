import importlib

import pytest

from tests.adapters.keras.models import BACKEND

DECIDES_THE_ROUTE = {
    "jax": "cmdl_keras.on_jax.backend",
    "tensorflow": "cmdl_keras.on_tensorflow.devices",
}
ROUTES = ["own device", "as on an accelerator"] if BACKEND in DECIDES_THE_ROUTE else ["own device"]


@pytest.fixture(params=ROUTES)
def either_route(request, monkeypatch):
    """On a CPU the counting is left to NumPy, so an accelerator's code must be asked for."""
    if request.param == "as on an accelerator":
        module = importlib.import_module(DECIDES_THE_ROUTE[BACKEND])
        monkeypatch.setattr(module, "counts_on_host", lambda: False)
