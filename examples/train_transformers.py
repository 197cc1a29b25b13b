"""Fine-tune a pretrained text model with the Hugging Face Trainer.

It sorts support requests by topic. Pass --csv with the columns text and label to use your own.
"""

import argparse
import itertools

import pandas as pd
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    set_seed,
)

from cmdl.transformers import attach

OPENINGS = ["", "Hello, ", "Please help: ", "Sorry to bother you, but ", "Once again, "]
REQUESTS = {
    "billing": [
        "I was charged twice this month",
        "my invoice shows the wrong amount",
        "the refund never reached my card",
        "why did the price go up",
        "I need a receipt for my payment",
        "you billed me after I cancelled",
        "the shipping fee was too high",
    ],
    "delivery": [
        "my parcel has not arrived",
        "the courier left the box in the rain",
        "the tracking page has not changed in a week",
        "can you ship to another address",
        "half of my order is missing",
        "the package went to my neighbour",
        "I paid for express and it came late",
    ],
    "account": [
        "I forgot my password",
        "I cannot log in any more",
        "please delete my profile",
        "how do I change my email address",
        "the sign-in code does not work",
        "someone else is using my login",
        "I cannot open my saved addresses",
    ],
}


def made_up_requests():
    """Each topic's last two requests are held out. The others come with every opening."""
    train, val = [], []
    for topic, requests in REQUESTS.items():
        for opening, request in itertools.product(OPENINGS, requests[:-2]):
            train.append({"text": opening + request, "label": topic})
        val += [{"text": request, "label": topic} for request in requests[-2:]]
    return pd.DataFrame(train), pd.DataFrame(val)


def from_csv(path):
    frame = pd.read_csv(path, dtype=str).sample(frac=1, random_state=0)
    held_out = len(frame) // 5
    return frame[held_out:], frame[:held_out]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--csv")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()

    set_seed(0)
    train, val = from_csv(args.csv) if args.csv else made_up_requests()
    topics = sorted({*train.label, *val.label})
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(
        args.model, id2label=dict(enumerate(topics))
    )

    def encoded(frame):
        return [
            {**tokenizer(text, truncation=True), "labels": topics.index(label)}
            for text, label in zip(frame.text, frame.label, strict=True)
        ]

    arguments = TrainingArguments(
        "checkpoints/transformers",
        num_train_epochs=args.epochs,
        learning_rate=1e-4,
        eval_strategy="epoch",
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(
        model,
        arguments,
        train_dataset=encoded(train),
        eval_dataset=encoded(val),
        processing_class=tokenizer,
    )

    confusion = attach(trainer, log_dir="runs/transformers", keep_predictions=True)
    trainer.train()
    page = confusion.run.page(inputs=list(val.text))
    print("The page, with the mistakes:", page.save("runs/transformers.html"))


if __name__ == "__main__":
    main()
