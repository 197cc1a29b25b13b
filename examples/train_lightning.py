"""The same CNN in Lightning."""

import digits
import lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping
from train_torch import make_loaders, make_model

from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = make_model()
        self.confusion = ConfusionMatrixMetric(10, from_logits=True, keep_predictions=True)

    def training_step(self, batch):
        images, labels = batch
        return torch.nn.functional.cross_entropy(self.net(images), labels)

    def validation_step(self, batch):
        images, labels = batch
        self.confusion.update(self.net(images), labels)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 2e-3)


if __name__ == "__main__":
    args = digits.parser("runs/lightning").parse_args()
    lightning.seed_everything(args.seed)
    trainer = lightning.Trainer(
        max_epochs=args.epochs,
        callbacks=[
            ConfusionMatrixCallback(log_dir=args.log_dir, params={"seed": args.seed}),
            EarlyStopping("val_macro_f1", mode="max", patience=3),
        ],
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    trainer.fit(Classifier(), *make_loaders(args))
