"""The same CNN in a plain PyTorch loop."""

import digits
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import cmdl
from cmdl.torch import ConfusionMatrixMetric


def make_model():
    return nn.Sequential(
        nn.Unflatten(1, (1, 28)),
        nn.Conv2d(1, 16, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 5 * 5, 10),
    )


def make_loaders(args):
    train, val = (TensorDataset(*map(torch.from_numpy, part)) for part in digits.load(args))
    return DataLoader(train, 64, shuffle=True), DataLoader(val, 64)


if __name__ == "__main__":
    args = digits.parser("runs/torch").parse_args()
    train_loader, val_loader = make_loaders(args)
    torch.manual_seed(args.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = make_model().to(device)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)

    confusion = ConfusionMatrixMetric(10, from_logits=True, keep_predictions=True)
    run = cmdl.Run(args.log_dir)
    for _ in range(args.epochs):
        for images, labels in train_loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images.to(device)), labels.to(device)).backward()
            optimizer.step()

        confusion.reset()
        with torch.no_grad():
            for images, labels in val_loader:
                confusion.update(model(images.to(device)), labels)
        run.record("val", confusion.matrix())

    print(run["val"][-1].report())
    print(f"\nReports and heatmaps: {run.path}")
