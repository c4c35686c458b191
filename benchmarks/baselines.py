"""CNN-BiLSTM as users write it today, in plain Lightning on `torch.nn`. Both forms take fnd's word numbers
and starting vectors, so that only the training differs."""

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from fnd.models.batches import LengthBatches

PADDED_TO = 256
BUCKET_POOL = 50  # batches' worth of texts sorted together, so that little padding is left


class Plain(LightningModule):
    """As the paper describes it: texts padded to 256, `nn.LSTM`, default Adam, a default DataLoader."""

    def __init__(
        self, features, filters, widths, lstm_units, dense_units, dropout, lr, weight_decay, batch_size
    ):
        super().__init__()
        self.features, self.batch_size = features, batch_size
        self.adam = {"lr": lr, "weight_decay": weight_decay}
        self.embedding = nn.Embedding.from_pretrained(
            features["vectors"].clone(), freeze=False, padding_idx=0
        )
        size = self.embedding.embedding_dim
        self.convolutions = nn.ModuleList(nn.Conv1d(size, filters, width) for width in widths)
        self.lstm = self.build_lstm(size, lstm_units)
        fused = filters * len(widths) + 2 * lstm_units
        self.head = nn.Sequential(
            nn.Linear(fused, dense_units), nn.ReLU(), nn.Dropout(dropout), nn.Linear(dense_units, 1)
        )

    def build_lstm(self, size, units):
        return nn.LSTM(size, units, batch_first=True, bidirectional=True)

    def final_states(self, words, ids, lengths):
        return list(self.lstm(words)[1][0])

    def forward(self, ids, lengths):
        words = self.embedding(ids)
        pooled = [conv(words.transpose(1, 2)).relu().max(dim=2).values for conv in self.convolutions]
        return self.head(torch.cat([*pooled, *self.final_states(words, ids, lengths)], dim=1)).flatten()

    def training_step(self, batch):
        return F.binary_cross_entropy_with_logits(self(*batch[:2]), batch[2])

    def validation_step(self, batch):
        right = (self(*batch[:2]) >= 0) == batch[2].bool()
        self.log("val/accuracy", right.float().mean(), batch_size=len(right))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), **self.adam)

    def loader(self, part):
        sequences, labels = self.features[part]
        ids, lengths = sequences.take(np.arange(len(labels)))
        rows = TensorDataset(F.pad(ids, (0, PADDED_TO - ids.shape[1])), lengths, labels)
        return DataLoader(rows, self.batch_size, shuffle=part == "train")

    def train_dataloader(self):
        return self.loader("train")

    def val_dataloader(self):
        return self.loader("val")


class Expert(Plain):
    """The same with length-bucketed batches, two one-way `nn.LSTM`s and fused Adam."""

    def build_lstm(self, size, units):
        return nn.ModuleList(nn.LSTM(size, units, batch_first=True) for _ in range(2))

    def final_states(self, words, ids, lengths):
        rows, time = torch.arange(len(ids)), torch.arange(ids.shape[1])
        backwards = words[rows[:, None], (lengths[:, None] - 1 - time).clamp(min=0)]
        return [
            lstm(read)[0][rows, lengths - 1] for lstm, read in zip(self.lstm, (words, backwards), strict=True)
        ]

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), fused=True, **self.adam)

    def loader(self, part):
        sequences, labels = self.features[part]
        widest = max(conv.kernel_size[0] for conv in self.convolutions)

        def collate(rows):
            ids, lengths = sequences.take(np.array(rows))
            return F.pad(ids, (0, max(0, widest - ids.shape[1]))), lengths, labels[rows]

        sampler = LengthBatches(
            sequences.lengths, self.batch_size, torch.initial_seed() if part == "train" else None, BUCKET_POOL
        )
        return DataLoader(range(len(labels)), batch_sampler=sampler, collate_fn=collate)


def features_of(detector, data):
    """What a baseline needs, from a detector whose featurizer is fitted."""
    features = {"vectors": detector.featurizer.vectors}
    for part in ("train", "val"):
        rows = data.rows(part)
        features[part] = detector.featurizer.transform(rows), torch.tensor(rows["label"].to_numpy()).float()
    return features
