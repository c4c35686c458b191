"""Fine-tuning a text encoder: whole, its top layers, or a head alone."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any, Literal

import pandas as pd
from torch.optim.lr_scheduler import LambdaLR

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.features.language import main_language
from fnd.features.subwords import Subwords
from fnd.models.arguments import require_positive, require_share
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.pretrained.base import ENDLESS, Pretrained, rate
from fnd.models.pretrained.memory import require_memory
from fnd.optim.space import Choice, LogUniform, Uniform


class Encoder(Pretrained):
    """A pretrained text encoder under a classification head.

    Args:
        trained_layers: How many of the top layers are trained: 0 for a head alone, `all` for full
            fine-tuning. The outputs of the layers below are computed once, and cached on disk.
        lr: The encoder's peak learning rate. By default 3e-4 over the number of trained layers, or 2e-5.
        head_lr: The head's peak learning rate. By default 3e-4 beside top layers, else 1e-3.
        dropout: Dropout on what the head reads.
    """

    backbones: dict[str | None, str] = {}  # by language; None stands for any other, and for a mixture
    memory_advice = f"{Pretrained.memory_advice} Fewer `trained_layers` need less too."
    defaults_follow = ("backbone", "trained_layers")
    network: EncoderNetwork
    search_space = {
        "lr": LogUniform(1e-5, 1e-3),
        "head_lr": LogUniform(1e-4, 3e-3),
        "dropout": Uniform(0.0, 0.5),
        "batch_size": Choice([16, 32]),
    }

    def __init__(
        self,
        trained_layers: int | Literal["all"] = 1,
        lr: float | None = None,
        head_lr: float | None = None,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        top = isinstance(trained_layers, int) and trained_layers > 0
        if not top and trained_layers not in ("all", 0):
            raise FndError(
                f"`trained_layers` must be `all` or a whole number from 0, not {trained_layers!r}."
            )
        usual_lr, usual_head_lr = (3e-4 / int(trained_layers), 3e-4) if top else (2e-5, 1e-3)
        super().__init__(lr=usual_lr if lr is None else lr, **kwargs)
        self.head_lr = usual_head_lr if head_lr is None else head_lr
        require_positive(head_lr=self.head_lr)
        require_share(dropout=dropout)
        self._rates = self.record_arguments(lr=self.lr, head_lr=self.head_lr)
        self.trained_layers, self.dropout = trained_layers, dropout
        if trained_layers == 0:
            self.search_space = {name: values for name, values in self.search_space.items() if name != "lr"}

    def default_backbone(self, rows: pd.DataFrame) -> str:
        return self.backbones.get(main_language(rows), self.backbones[None])

    def settle(self, corpus: Corpus) -> dict[str, Any]:
        settled = super().settle(corpus) | self._rates
        _require_encoder(self.backbone.name, self.backbone.config())
        return settled

    def check_space(self, searched: Collection[str]) -> None:
        super().check_space(searched)
        if "trained_layers" in searched and "lr" not in searched:
            raise FndError("No one rate suits every `trained_layers`, so add `lr` to the search's space.")

    def build_featurizer(self) -> Subwords:
        return Subwords(self.cleaner, self.backbone, self.max_tokens)

    def build_network(self) -> EncoderNetwork:
        return EncoderNetwork(self.backbone, self.trained_layers, self.dropout, self.cache_gb)

    def precompute(self, rows: pd.DataFrame) -> None:
        self.network.precompute(self.encoded(rows))

    def configure_optimizers(self) -> Any:
        network, trainer = self.network, self.trainer
        optimizer = self.adamw(
            (network.encoder.parameters(), self.lr), (network.head.parameters(), self.head_lr)
        )
        if trainer.max_epochs in ENDLESS and trainer.max_steps < 0:
            trainer.fit_loop.max_epochs = self.default_epochs
        steps = math.ceil(trainer.estimated_stepping_batches)
        schedule = LambdaLR(optimizer, partial(rate, steps=steps, warm_up=self.warm_up))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_start(self) -> None:
        network, train = self.network, self.corpus.rows("train")
        texts = self.encoded(train)
        require_memory(
            self, network.stack.depth - network.cut, network.encoder.config.hidden_size, texts.lengths
        )
        self.precompute(pd.concat([train, self.corpus.rows("val")]))
        if not self.global_step:
            network.fit_scale(texts)


class BERT(Encoder):
    """BERT in the corpus's language, or any other encoder, with its top layers or all of them fine-tuned."""

    backbones = {
        "en": "google-bert/bert-base-cased",
        "zh": "google-bert/bert-base-chinese",
        None: "google-bert/bert-base-multilingual-cased",
    }


class RoBERTa(Encoder):
    """RoBERTa, or XLM-RoBERTa if the corpus is not English, with its top layers or all fine-tuned."""

    backbones = {"en": "FacebookAI/roberta-base", None: "FacebookAI/xlm-roberta-base"}


def _require_encoder(name: str, config: Any) -> None:
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    reads_both_ways = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if not reads_both_ways or config.is_encoder_decoder or getattr(config, "is_decoder", False):
        raise FndError(
            f"The backbone {name} is a {config.model_type} model, not a text encoder. Choose one such as "
            "FacebookAI/roberta-base; a T5 goes with the detector MT5."
        )
