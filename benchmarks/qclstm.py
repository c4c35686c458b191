"""Training speed of QCLSTM with default settings on one thread, beside its plain `torch.nn` forms.

    python -m benchmarks.qclstm [weibo21] [politifact] [--rows 512]

Each form trains for one epoch on the same randomly drawn rows, after one batch to warm up. The clock counts
CPU seconds. `times_plain` compares with the faster plain form. All of fnd's trainings come first, so
`peak_gb` is the most that they have needed so far, featurizing included.
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import LightningModule, seed_everything
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.common import bare_trainer, corpus, publish
from fnd.data import Files
from fnd.models import QCLSTM


class CellLoop(nn.LSTMCell):
    """Outputs and cell states from a loop over time."""

    def forward(self, inputs):
        state, steps = None, []
        for vector in inputs.unbind(1):
            state = super().forward(vector, state)
            steps.append(torch.cat(state, dim=1))
        return torch.stack(steps, dim=1)


class Recovered(nn.LSTM):
    """The same from `nn.LSTM`'s outputs, by computing its gates again."""

    def __init__(self, inputs, units):
        super().__init__(inputs, units, batch_first=True)

    def forward(self, inputs):
        outputs = super().forward(inputs)[0]
        gates = F.linear(inputs, self.weight_ih_l0, self.bias_ih_l0)
        gates = gates + F.linear(F.pad(outputs, (0, 0, 1, -1)), self.weight_hh_l0, self.bias_hh_l0)
        i, f, g, _ = gates.chunk(4, dim=2)
        cells = [0]
        for keep, new in zip(f.sigmoid().unbind(1), (i.sigmoid() * g.tanh()).unbind(1), strict=True):
            cells.append(keep * cells[-1] + new)
        return torch.cat([outputs, torch.stack(cells[1:], dim=1)], dim=2)


class Channels(nn.Module):
    def __init__(self, vectors, sizes, lstm):
        super().__init__()
        size, units = vectors.shape[1], sizes.lstm_units
        self.embedding = nn.Embedding.from_pretrained(vectors.detach().clone(), freeze=False, padding_idx=0)
        self.convolution, self.lstm = nn.Conv1d(size, sizes.filters, sizes.width), lstm(size, units)
        self.score = nn.Sequential(nn.Linear(2 * units, units), nn.Tanh(), nn.Linear(units, 1, bias=False))

    def forward(self, ids):
        vectors = self.embedding(ids)
        states = self.lstm(vectors)
        attended = (self.score(states).softmax(dim=1).transpose(1, 2) @ states)[:, 0]
        return torch.cat(
            [self.convolution(vectors.transpose(1, 2)).relu().max(dim=2).values, attended], dim=1
        )


class Plain(LightningModule):
    """Padded to 256 words and 1,024 characters, with default Adam and a default DataLoader. It takes our
    detector's sizes, numbering and vectors, so that only the training differs."""

    def __init__(self, ours, rows, lstm):
        super().__init__()
        sizes, network = ours.hparams, ours.network
        self.channels = nn.ModuleList(
            Channels(part.embedding.weight, sizes, lstm) for part in (network.words, network.characters)
        )
        self.head = nn.Sequential(nn.Dropout(sizes.dropout), nn.Linear(network.head[1].in_features, 1))
        tokens = ours.featurizer.transform(rows).take(np.arange(len(rows)))
        padded = [
            F.pad(ids, (0, length - ids.shape[1]))
            for (ids, _), length in zip(tokens, (sizes.max_tokens, sizes.max_chars), strict=True)
        ]
        labels = torch.tensor(rows["label"].to_numpy()).float()
        self.loader = DataLoader(TensorDataset(*padded, labels), sizes.batch_size, shuffle=True)

    def training_step(self, batch):
        features = torch.cat([self.channels[0](batch[0]), self.channels[1](batch[1])], dim=1)
        return F.binary_cross_entropy_with_logits(self.head(features).flatten(), batch[2])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

    def train_dataloader(self):
        return self.loader


def speed(module, rows, data=None):
    settings = {"max_epochs": 1, "limit_val_batches": 0, "gradient_clip_val": 1}
    bare_trainer(limit_train_batches=1, **settings).fit(module, datamodule=data)
    started = time.process_time()
    bare_trainer(**settings).fit(module, datamodule=data)
    seconds = time.process_time() - started
    return {
        "rows": len(rows),
        "cpu_seconds": round(seconds, 2),
        "samples_per_second": round(len(rows) / seconds, 1),
    }


def prepared(name, count):
    """Our detector with features fitted on the whole training split, and a corpus of the drawn rows."""
    data, ours = corpus(name), QCLSTM()
    ours.share_work(data, lambda key, compute: compute())
    rows = data.rows("train").sample(count, random_state=0)
    drawn = Files(rows[["title", "text", "label"]], fake_label="1", split="random", ratios=(1, 0, 0))
    rows = drawn.rows("train")
    ours.configure_model()
    loader = ours.loader(rows, train=True)  # featurized before the clock starts, as for the plain forms
    drawn.train_dataloader = lambda: loader
    return ours, rows, drawn


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["weibo21", "politifact"])
    parser.add_argument("--rows", type=int, default=512)
    options = parser.parse_args()
    torch.set_num_threads(1)
    seed_everything(0, verbose=False)
    results, cases = [], {}
    for name in options.corpora:
        cases[name] = prepared(name, options.rows)
        results.append({"corpus": name, "form": "fnd"} | speed(*cases[name]))
        results[-1]["peak_gb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2)
    for name, (ours, rows, _) in cases.items():
        for form, lstm in {"plain nn.LSTMCell": CellLoop, "plain nn.LSTM": Recovered}.items():
            results.append({"corpus": name, "form": form} | speed(Plain(ours, rows, lstm), rows))
    table = pd.DataFrame(results).sort_values("corpus", kind="stable")
    plain = table[table["form"] != "fnd"].groupby("corpus")["samples_per_second"].max()
    table.insert(5, "times_plain", (table["samples_per_second"] / table["corpus"].map(plain)).round(2))
    publish("qclstm", table, keys=("corpus", "form"))
