"""A callback base class that suits both of Lightning's import names."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

_PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}
_installed = [module for package, module in _PACKAGES.items() if find_spec(package)]

# With neither installed, importing the first gives the error that names what is missing.
_bases = tuple(import_module(module).Callback for module in _installed or ["lightning.pytorch"])
Callback: Any = type("Callback", _bases, {"__module__": __name__})
