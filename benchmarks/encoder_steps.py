"""Thirty steps of full fine-tuning on Weibo21, beside Hugging Face's Trainer.

    OMP_NUM_THREADS=1 python -m benchmarks.encoder_steps padded | best | fnd

Every form trains bert-base-chinese on the same 480 posts in batches of 16. `padded` pads them to 256 tokens.
`best` gets them sorted by length and pads each batch to its longest, the most that grouping can give.
The clock covers the steps alone.
"""

import argparse
import resource
import tempfile
import time

import torch
from lightning.pytorch import Callback
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from benchmarks.common import bare_trainer, corpus, publish
from fnd.data import Files

BACKBONE, STEPS, BATCH, TOKENS = "google-bert/bert-base-chinese", 30, 16, 256


def with_trainer(rows, padded):
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    cut = {"truncation": True, "max_length": TOKENS, "padding": "max_length" if padded else False}
    posts = [tokenizer(row.text, **cut) | {"labels": row.label} for row in rows.itertuples()]
    posts.sort(key=lambda post: len(post["input_ids"]))
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=BATCH,
            train_sampling_strategy="sequential",
            optim="adamw_torch_fused",
            save_strategy="no",
            report_to="none",
            use_cpu=True,
            disable_tqdm=True,
        )
        model = AutoModelForSequenceClassification.from_pretrained(BACKBONE)
        trainer = Trainer(model, arguments, train_dataset=posts, processing_class=tokenizer)
        started = time.process_time()
        trainer.train()
        return time.process_time() - started


class Clock(Callback):
    def on_train_start(self, trainer, module):
        self.started = time.process_time()

    def on_train_end(self, trainer, module):
        self.seconds = time.process_time() - self.started


def with_fnd(rows):
    from fnd.models import BERT

    clock = Clock()
    detector = BERT(backbone=BACKBONE, trained_layers="all", batch_size=BATCH, max_tokens=TOKENS)
    trainer = bare_trainer(max_epochs=1, callbacks=[clock])
    trainer.fit(detector, datamodule=Files(rows, fake_label=1, split="random", ratios=(1, 0, 0)))
    assert trainer.global_step == STEPS
    return clock.seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["padded", "best", "fnd"])
    form = parser.parse_args().form
    rows = corpus("weibo21").rows("train").sample(STEPS * BATCH, random_state=0)[["text", "label"]]
    seconds = with_fnd(rows) if form == "fnd" else with_trainer(rows, padded=form == "padded")
    row = {"form": form, "threads": torch.get_num_threads(), "cpu_seconds": round(seconds, 1)}
    row["samples_per_second"] = round(len(rows) / seconds, 3)
    row["peak_gb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2)
    publish("encoder_steps", [row], keys=["form"])
