"""A whole MT5 run beside the same stages with padded batches and no cache, from a sample of steps.

    OMP_NUM_THREADS=1 python -m benchmarks.mt5_steps fnd | padded

flan-t5-small goes through every stage on 32 PolitiFact articles, in two batches. Each epoch's time, with any
caching pass, is counted as often as a default run has it: three times for a phase, and once for PPO.
"""

import argparse
import os
import resource
import tempfile
import time
from collections import defaultdict

import torch
from lightning.pytorch import Callback, seed_everything
from torch.nn import functional as F
from transformers.activations import ACT2FN

from benchmarks.common import bare_trainer, corpus, publish
from fnd.data import Files
from fnd.models import MT5
from fnd.models.mt5.network import MT5Network
from fnd.models.mt5.t5 import Memory

ARTICLES, TOKENS, SUMMARY = 32, 256, 48


def padded(tokens, time):
    return F.pad(tokens.ids, (0, time - tokens.ids.shape[1])), torch.arange(time) < tokens.lengths[:, None]


class PaddedNetwork(MT5Network):
    """The library's own forward passes, on texts padded to 256 tokens and summaries to 48."""

    def read(self, posts):
        ids, mask = padded(posts.text, TOKENS)
        return Memory(
            self.t5.encoder(ids, attention_mask=mask.long()).last_hidden_state, mask, torch.zeros(len(ids), 1)
        )

    def follow(self, memory, fake, summary, temperature=1.0):
        ids, mask = padded(summary, SUMMARY)
        states = self.t5.decoder(
            torch.cat([self._opening(fake), ids[:, :-1]], dim=1),
            encoder_hidden_states=memory.states,
            encoder_attention_mask=memory.mask.long(),
            use_cache=False,
        ).last_hidden_state
        logits = self.t5.lm_head(states[:, 1:] / temperature)
        log_probs = -F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none")
        return self.head(F.pad(states[:, 0], (0, 1))), log_probs[mask.flatten()], states[:, 1:][mask]


class Padded(MT5):
    def build_network(self):
        network = PaddedNetwork(self.backbone, self.featurizer.tokenizer, None, cache_gb=0)
        for module in network.modules():
            if hasattr(module, "act"):
                module.act = ACT2FN[network.t5.config.dense_act_fn]
        return network


class Clock(Callback):
    def __init__(self):
        self.epochs = defaultdict(list)

    def on_train_epoch_start(self, trainer, module):
        self.started = time.process_time()

    def on_train_epoch_end(self, trainer, module):
        self.epochs[module.stage].append(time.process_time() - self.started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["fnd", "padded"])
    form = parser.parse_args().form
    rows = corpus("politifact").rows("train").sample(ARTICLES, random_state=0)[["title", "text", "label"]]
    seed_everything(0, verbose=False)
    # Only a cached phase differs between its first epoch and its later ones.
    detector = (MT5 if form == "fnd" else Padded)("google/flan-t5-small", [1, 1 + (form == "fnd"), 1])
    with tempfile.TemporaryDirectory() as os.environ["FND_CACHE"]:
        data, clock = Files(rows, fake_label=1, split="random", ratios=(1, 0, 0)), Clock()
        bare_trainer(max_epochs=5, callbacks=[clock]).fit(detector, datamodule=data)
    seconds = {stage: times[0] + 2 * times[-1] * (stage != "ppo") for stage, times in clock.epochs.items()}
    seconds["whole"] = sum(seconds.values())
    row = {"form": form} | {f"{stage}_seconds": round(value, 1) for stage, value in seconds.items()}
    row["peak_gb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2)
    publish("mt5_steps", [row], keys=["form"])
