"""A callback base class that suits both of Lightning's import names."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}

if TYPE_CHECKING:
    from lightning.pytorch import Callback, LightningModule, Trainer
else:
    _installed = [module for package, module in _PACKAGES.items() if find_spec(package)]
    # With neither installed, importing the first gives the error that names what is missing.
    _modules = [import_module(module) for module in _installed or ["lightning.pytorch"]]
    _bases = tuple(module.Callback for module in _modules)
    Callback = type("Callback", _bases, {"__module__": __name__})
    LightningModule, Trainer = _modules[0].LightningModule, _modules[0].Trainer

__all__ = ["Callback", "LightningModule", "Trainer"]
