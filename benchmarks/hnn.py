"""Training speed of HNN with default settings on one thread, beside its plain `torch.nn` form.

    python -m benchmarks.hnn [weibo21] [politifact] [--rows 384]

Each form makes one pass over the same randomly drawn training rows, in a new process. The clock counts the
CPU seconds of that pass. Segmenting and Word2Vec, which both need alike, are left out.
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Callback, LightningModule, seed_everything
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.baselines import PADDED_TO
from benchmarks.common import bare_trainer, corpus, publish
from fnd.features.sequences import FIRST_WORD
from fnd.models import HNN
from fnd.optim.workers import Job, open_workers


def masked_mean(states, mask):
    return (states * mask).sum(dim=1) / mask.sum(dim=1)


def bce(logits, target):
    return F.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits) + target)


class PlainNetwork(nn.Module):
    def __init__(self, size, bag_size, units, layers):
        super().__init__()
        self.one_hot, self.tfidf = nn.Linear(bag_size, units), nn.Linear(bag_size, units)
        self.rnn = nn.RNN(size, units, layers, batch_first=True)
        self.convolutions = nn.ModuleList(nn.Conv1d(size, units // 2, width) for width in (3, 4, 5))
        self.query = nn.Parameter(torch.randn(units) / units**0.5)
        self.key, self.value = nn.Linear(units, units), nn.Linear(units, units)
        self.fusion = nn.Linear(4 * units + 3 * (units // 2), units)
        self.head, self.critic = nn.Linear(units, 1), nn.Linear(units, 1)

    def forward(self, words, mask, counts, idf):
        states = self.rnn(words)[0]
        scores = self.key(states) @ self.query / len(self.query) ** 0.5
        weights = scores.masked_fill(~mask[..., 0], -torch.inf).softmax(dim=1)
        parts = [conv(words.transpose(1, 2)).relu().max(dim=2).values for conv in self.convolutions]
        parts += [masked_mean(states, mask), (weights[:, None] @ self.value(states))[:, 0]]
        parts += [self.one_hot(counts.sign()), self.tfidf(F.normalize(counts * idf))]
        features = self.fusion(torch.cat(parts, dim=1)).relu()
        return self.head(features), self.critic(features)


class Plain(LightningModule):
    """Texts padded to 256, dense bags, and two default Adams that alternate as in Lightning's GAN example."""

    def __init__(self, detector):
        super().__init__()
        self.automatic_optimization, self.settings = False, detector.hparams
        self.embedding = nn.Embedding.from_pretrained(detector.featurizer.vectors)
        self.idf = detector.featurizer.idf[: FIRST_WORD + self.settings.bag_words]
        size = self.embedding.embedding_dim
        self.network = PlainNetwork(size, len(self.idf), self.settings.units, self.settings.rnn_layers)
        self.generator = nn.ModuleList(
            [nn.Conv1d(size, 64, 3, padding=1), nn.Conv1d(64, size, 3, padding=1), nn.Linear(64, 1)]
        )

    def configure_optimizers(self):
        adam = {"lr": self.settings.lr, "weight_decay": self.settings.weight_decay}
        return [torch.optim.Adam(player.parameters(), **adam) for player in (self.network, self.generator)]

    def training_step(self, batch):
        (ids, labels), (encoder, decoder, guess) = batch, self.generator
        words, mask = self.embedding(ids), ids[..., None] > 0
        known = (ids >= FIRST_WORD) & (ids < len(self.idf))
        counts = torch.zeros(len(ids), len(self.idf)).scatter_add(1, ids * known, known.float())
        code = encoder((words * (torch.rand(mask.shape) >= 0.15)).mT).relu().mT * mask
        forged = decoder(code.mT).mT * mask

        def of_network():
            label, genuine = self.network(words, mask, counts, self.idf)
            verdict = self.network(forged.detach(), mask, counts, self.idf)[1]
            return bce(genuine, 1) + bce(verdict, 0) + self.settings.label_weight * bce(label, labels)

        def of_generator():
            label = F.l1_loss(guess(masked_mean(code, mask)).sigmoid(), labels)
            error = (words - forged).abs().mean(dim=2).sum() / mask.sum()
            loss = bce(self.network(forged, mask, counts, self.idf)[1], 1)
            return loss + self.settings.label_weight * label + self.settings.reconstruction_weight * error

        for optimizer, loss in zip(self.optimizers(), (of_network, of_generator), strict=True):
            with self.toggled_optimizer(optimizer):
                optimizer.zero_grad()
                self.manual_backward(loss())
                self.clip_gradients(optimizer, 1, "norm")
                optimizer.step()


class Clock(Callback):
    def on_train_epoch_start(self, trainer, module):
        self.started = time.process_time()

    def on_train_epoch_end(self, trainer, module):
        self.seconds = time.process_time() - self.started


def measure(name, form, count):
    seed_everything(0, verbose=False)
    data, detector = corpus(name), HNN()
    data.setup()
    detector.share_work(data, lambda key, compute: compute())
    rows = data.rows("train").sample(frac=1, random_state=0)[:count]
    ids, lengths = detector.featurizer.transform(rows).take(np.arange(len(rows)))
    trainer = bare_trainer(max_epochs=1, limit_val_batches=0, callbacks=[clock := Clock()])
    if form == "plain":
        labels = torch.tensor(rows[["label"]].to_numpy()).float()
        padded = TensorDataset(F.pad(ids, (0, PADDED_TO - ids.shape[1])), labels)
        trainer.fit(Plain(detector), DataLoader(padded, detector.batch_size, shuffle=True))
    else:
        data.train_dataloader = lambda: detector.loader(rows, train=True)
        trainer.fit(detector, datamodule=data)
    return {
        "corpus": name,
        "form": form,
        "rows": len(rows),
        "mean_tokens": round(lengths.float().mean().item()),
        "cpu_seconds": round(clock.seconds, 1),
        "samples_per_second": round(len(rows) / clock.seconds, 1),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["weibo21", "politifact"])
    parser.add_argument("--rows", type=int, default=384)
    options = parser.parse_args()
    for name in options.corpora:
        corpus(name)  # a missing one is refused at once
        measured = []
        for form in ("plain", "fnd"):
            with open_workers(1) as workers:
                (result,) = workers.run([Job(None, measure, (name, form, options.rows))])
            if result.error:
                raise SystemExit(f"{result.error}\n{result.details}")
            measured.append(result.value)
        table = pd.DataFrame(measured)
        table["times_plain"] = (table["samples_per_second"] / table["samples_per_second"][0]).round(2)
        publish("hnn", table, keys=("corpus", "form"))
