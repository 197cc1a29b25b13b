"""The settings that tell one Lightning run from another."""

import os

from cmdl_lightning.base import LightningModule, Trainer


def visible_params(trainer: Trainer, module: LightningModule) -> dict[str, object]:
    """The module's and data module's `hparams`, over what the trainer shows by itself."""
    params: dict[str, object] = {"model": type(module).__name__}
    if "PL_GLOBAL_SEED" in os.environ:
        params["seed"] = int(os.environ["PL_GLOBAL_SEED"])
    if trainer.state.fn == "fit":
        params |= _of_training(trainer)
    declared = {**getattr(trainer.datamodule, "hparams", {}), **module.hparams}
    if "lr" in declared:  # one setting should not show as two
        params.pop("learning_rate", None)
    return params | {name: value for name, value in declared.items() if name != "_instantiator"}


def _of_training(trainer: Trainer) -> dict[str, object]:
    params: dict[str, object] = {"max_epochs": trainer.max_epochs, "precision": trainer.precision}
    batch_size = getattr(trainer.train_dataloader, "batch_size", None)
    if batch_size is not None:
        params["batch_size"] = batch_size
    if len(trainer.optimizers) == 1:
        (optimizer,) = trainer.optimizers
        group = optimizer.param_groups[0]
        params["optimizer"] = type(optimizer).__name__
        rate = group.get("initial_lr", group.get("lr"))  # a scheduler has changed "lr" already
        if rate is not None:
            params["learning_rate"] = float(rate)
        if group.get("weight_decay"):
            params["weight_decay"] = group["weight_decay"]
    return params
