"""Three phases of fine-tuning, then PPO."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Callback
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.features.hub import Backbone
from fnd.features.images import usable_pictures
from fnd.features.posts import Posts
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.mt5.network import MT5Network, Stage
from fnd.models.mt5.ppo import PPO, decoded, rouges
from fnd.models.mt5.sampling import LanguageBatches, RolloutBatches
from fnd.models.mt5.stages import BestOfStage, require_suitable
from fnd.models.pretrained.base import Pretrained, rate
from fnd.models.pretrained.memory import require_memory
from fnd.models.stopping import BestEpoch
from fnd.optim.space import LogUniform, Uniform
from fnd.text import strings

log = logging.getLogger(__name__)

PHASES: tuple[Stage, ...] = ("encoder", "decoder", "biases")
PPO_ARGUMENTS = ("ppo_lr", "kl_penalty", "clip", "temperature", "label_weight", "rollouts", "ppo_passes")
SUMMARY_WEIGHT = 0.5
WRITTEN_AT_ONCE = 64  # also the number of validation rows whose summaries are scored


class MT5(Pretrained):
    """A multilingual T5 that gives a verdict and a summary, from text and perhaps an image.

    Args:
        backbone: Any T5 or mT5 on the Hugging Face hub, or a folder that holds one.
        phase_epochs: Epochs of the three phases, which train the encoder, the decoder and the biases.
        lr: The phases' peak learning rate.
        head_lr: The peak learning rate of the image branch and of PPO's value head.
        language_alpha: A language, from the `language` column, is drawn by its count to this power.
        summary: The reference: `headline` (then only the body is read), `lead` (the first 40 words) or a
            column. By default the column `summary` if the corpus has one, else `headline`.
        summary_tokens: The longest summary.
        images: False reads the text alone. By default images are read if the corpus names any.
        vision_backbone: The frozen vision transformer.
        vision_revision: Its commit, branch or tag. The one that was used is saved.
        image_views: Augmented versions of each training image, which the epochs take in turn; 0 for none.
        ppo: Whether an epoch of PPO follows the phases.
        ppo_lr: PPO's peak learning rate.
        kl_penalty: The cost of straying from the model before PPO.
        clip: How far a token's probability ratio counts.
        temperature: Of the summaries that PPO samples.
        label_weight: The weight of the verdict's loss during PPO.
        rollouts: Summaries sampled at a time.
        ppo_passes: Passes over each such group.
    """

    defaults_follow = ("backbone", "vision_backbone", "phase_epochs", "ppo")
    monitors = (*Pretrained.monitors, "val/rouge1")
    network: MT5Network
    search_space = {
        "ppo_lr": LogUniform(1e-6, 1e-4),
        "kl_penalty": LogUniform(1e-3, 0.2),
        "clip": Uniform(0.1, 0.3),
        "temperature": Uniform(0.7, 1.3),
        "label_weight": LogUniform(0.1, 10),
    }

    def __init__(
        self,
        backbone: str = "google/mt5-small",
        phase_epochs: Sequence[int] = (3, 3, 3),
        lr: float = 3e-4,
        head_lr: float = 1e-3,
        language_alpha: float = 0.3,
        summary: str | None = None,
        summary_tokens: int = 48,
        images: bool | None = None,
        vision_backbone: str = "facebook/dinov2-small",
        vision_revision: str | None = None,
        image_views: int = 2,
        ppo: bool = True,
        ppo_lr: float = 3e-5,
        kl_penalty: float = 0.05,
        clip: float = 0.2,
        temperature: float = 1.0,
        label_weight: float = 1.0,
        rollouts: int = 128,
        ppo_passes: int = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone=backbone, lr=lr, patience=1, **kwargs)  # no phase stops early
        require_positive(head_lr=head_lr, ppo_lr=ppo_lr, clip=clip, temperature=temperature)
        require_positive(rollouts=rollouts, ppo_passes=ppo_passes, summary_tokens=summary_tokens)
        if len(phase_epochs) != len(PHASES) or min(phase_epochs) < 0 or not sum(phase_epochs):
            raise FndError(f"`phase_epochs` takes three counts, such as [3, 3, 3], not {phase_epochs}.")
        if not (0 <= language_alpha <= 1 and min(kl_penalty, label_weight, image_views) >= 0):
            raise FndError(
                "`language_alpha` must lie from 0 to 1, and `kl_penalty`, `label_weight` and `image_views` "
                "cannot be negative."
            )
        self.stages = [
            phase for phase, epochs in zip(PHASES, phase_epochs, strict=True) for _ in range(epochs)
        ]
        self.stages += ["ppo"] * ppo  # one entry for each epoch
        self.default_epochs = len(self.stages)
        self.head_lr, self.language_alpha, self.image_views = head_lr, language_alpha, image_views
        self.summary, self.summary_tokens = summary, summary_tokens
        self.reads_images, self._vision = images, (str(vision_backbone), vision_revision)
        self.ppo_lr, self.label_weight = ppo_lr, label_weight
        self._policy, self._groups = (kl_penalty, clip, temperature), (rollouts, ppo_passes)
        self.after_phases: dict[str, Any] = {}

    # What is built

    def settle(self, corpus: Corpus) -> dict[str, Any]:
        settled = super().settle(corpus)
        if (kind := self.backbone.config().model_type) not in ("t5", "mt5"):
            raise FndError(
                f"The backbone {self.backbone.name} is a {kind} model. Choose a T5, such as google/mt5-small."
            )
        pictured = bool((strings(corpus.rows("train"), "image") != "").any())
        if self.reads_images and not pictured:
            raise FndError(
                "The corpus names no images. Give its `image_column`, or set --model.images false."
            )
        self.reads_images = pictured and self.reads_images is not False
        if not self.summary:
            self.summary = "summary" if _has_summaries(corpus) else "headline"
            log.info(
                "The reference for summaries is the %s.", self.summary.replace("summary", "column `summary`")
            )
        if self.reads_images:
            vision = Backbone.find(*self._vision)
            self._vision = vision.name, vision.revision
        name, revision = self._vision
        return settled | self.record_arguments(
            images=self.reads_images, summary=self.summary, vision_backbone=name, vision_revision=revision
        )

    @property
    def training_columns(self) -> Sequence[str]:
        return [name for name in [self.summary] if name and name not in ("headline", "lead")]

    def build_featurizer(self) -> Posts:
        settings = str(self.summary), self.summary_tokens, bool(self.reads_images)
        return Posts(self.cleaner, self.backbone, self.max_tokens, *settings)

    def build_network(self) -> MT5Network:
        vision = Backbone.find(*self._vision) if self.reads_images else None
        return MT5Network(self.backbone, self.featurizer.tokenizer, vision, self.cache_gb)

    def check_space(self, searched: Collection[str]) -> None:
        super().check_space(searched)
        if "ppo" not in self.stages and (idle := [name for name in searched if name in PPO_ARGUMENTS]):
            raise FndError(
                f"With `ppo` off, `{idle[0]}` does nothing. Switch it on, or give the search a space."
            )

    def configure_callbacks(self) -> list[Callback]:
        if self._trainer:
            require_suitable(self.trainer, len(self.stages))
        return [
            BestOfStage() if isinstance(each, BestEpoch) else each for each in super().configure_callbacks()
        ]

    def configure_optimizers(self) -> Any:
        """One AdamW, wiped at each stage, which steps only what that stage trains."""
        network = self.network.requires_grad_()
        new = [*network.value.parameters(), *(network.fusion.parameters() if network.fusion else ())]
        return self.adamw((network.t5.parameters(), self.lr), (new, self.head_lr))

    def share_work(self, datamodule: Corpus, once: Callable[[str, Callable[[], Any]], Any]) -> None:
        """A search trains the phases once, and each of its trials only PPO."""
        self.settle(datamodule)
        if self.reads_images:
            paths = list(filter(None, strings(datamodule.table, "image")))
            once(
                "images",
                lambda: len(usable_pictures(paths, "train on the text alone with --model.images false")),
            )
        super().share_work(datamodule, once)
        train = getattr(once, "train", None)
        if train is None or self.stages[-1] != "ppo" or self.after_phases:
            return
        key = repr({name: value for name, value in self.hparams.items() if name not in PPO_ARGUMENTS})

        def phases() -> dict[str, Any]:
            detector = deepcopy(self)
            detector.stages.pop()
            trainer = train(key, detector)
            return next(each for each in trainer.callbacks if isinstance(each, BestOfStage)).state_dict()

        self.after_phases, self.stages = once(key, phases), ["ppo"]

    # The stages

    @property
    def stage(self) -> Stage:
        return self.stages[min(self.current_epoch, len(self.stages) - 1)]

    @property
    def stage_begins(self) -> bool:
        return self.stages.index(self.stage) == self.current_epoch

    @property
    def view(self) -> int:
        return self.image_views and 1 + self.current_epoch * (self.stage != "ppo") % self.image_views

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            # PPO has batches of its own.
            self.trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]

    def batch_sampler(self, rows: pd.DataFrame, lengths: np.ndarray, train: bool) -> Iterable[list[int]]:
        if not train:
            return super().batch_sampler(rows, lengths, train)
        named = strings(rows, "language").str.strip().str.lower()
        languages = named.replace("", named.mode()[0]).to_numpy(str)  # a few blanks are no rare language
        batches = LanguageBatches(
            lengths, self.batch_size, torch.initial_seed(), languages, self.language_alpha
        )
        return RolloutBatches(batches, *self._groups) if self.stage == "ppo" else batches

    def on_train_epoch_start(self) -> None:
        network, config = self.network, self.network.t5.config
        if self.stage_begins:
            log.info("Stage: %s.", self.stage)
            self.trainer.optimizers[0].state.clear()
        network.begin(self.stage)
        train, val = (self.corpus.rows(part, self.training_columns) for part in ("train", "val"))
        parts = {self.view: [train]}
        parts.setdefault(0, []).append(val)
        if not network.cache:
            require_memory(self, config.num_layers, config.d_model, self.encoded(train).lengths)
        for view, tables in parts.items():
            for posts in (self.encoded(rows) for rows in tables if len(rows)):
                network.precompute(posts.texts)
                if network.vision:
                    network.vision.precompute((picture, view) for picture in posts.pictures)
        if self.stage == "ppo":
            torch.manual_seed(torch.initial_seed())  # so a trial samples as the whole run of its config does
            self._ppo = PPO(network, self.featurizer.tokenizer, self.summary_tokens, *self._policy)
            self._sampled = -1

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        steps = int(self.trainer.num_training_batches)
        done = (self.current_epoch - self.stages.index(self.stage)) * steps + batch_idx
        share = rate(done, self.stages.count(self.stage) * steps, self.warm_up, cosine=True)
        for group in self.trainer.optimizers[0].param_groups:
            peak = group.setdefault("peak", group["lr"])
            group["lr"] = share * peak * (self.ppo_lr / self.lr if self.stage == "ppo" else 1)
        if self.stage == "ppo":
            self._sample(self.trainer.train_dataloader, batch_idx)

    def _sample(self, loader: Any, step: int) -> None:
        plan = getattr(loader.batch_sampler, "whole", loader.batch_sampler)
        number, _ = plan.steps[step]
        if number != self._sampled:
            rows, self._sampled = np.unique(plan.groups[number]), number
            own = rows[self.global_rank :: self.ranks]
            parts = [own[start : start + WRITTEN_AT_ONCE] for start in range(0, len(own), WRITTEN_AT_ONCE)]
            batches = (
                self.transfer_batch_to_device(loader.collate_fn(part), self.device, 0) for part in parts
            )
            reward = self._ppo.sample(map(self._augmented, batches), self._pooled)
            if not (self._ppo.rollouts or self.validates):
                raise FndError("Training diverged: the network's scores are NaN. Lower `lr` or `ppo_lr`.")
            self.log("train/reward", reward, on_step=True, on_epoch=True, batch_size=len(rows))

    def _pooled(self, sampled: Any) -> list[Any]:
        if self.ranks == 1:
            return [sampled]
        return move_data_to_device(self.gathered(move_data_to_device(sampled, "cpu")), self.device)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        if self.stage == "ppo" and not self._ppo.rollouts:  # it diverged, and validation will undo it
            # Several ranks may not skip a step. This loss moves no weight.
            return torch.zeros((), device=self.device, requires_grad=True) if self.ranks > 1 else None
        return super().training_step(batch, batch_idx)

    def _augmented(self, batch: Batch) -> Batch:
        return batch._replace(inputs=batch.inputs._replace(view=self.view))

    def loss(self, batch: Batch) -> Tensor:
        batch = self._augmented(batch)
        if self.stage == "ppo":
            loss, logits = self._ppo.loss(batch)
            return loss + self.label_weight * self.label_loss(logits, batch.labels)
        logits, log_probs, _ = self.network.follow(
            self.network.read(batch.inputs), batch.labels, batch.inputs.summary
        )
        return self.label_loss(logits, batch.labels) - SUMMARY_WEIGHT * log_probs.mean()

    def on_train_end(self) -> None:
        vars(self).pop("_ppo", None)
        self.network.begin(None)

    # Summaries

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self.scores["val"]["rouge1"] = self.agreed(self._rouge1)
        self.log("val/rouge1", self.scores["val"]["rouge1"])

    def _rouge1(self) -> float:
        loader: Any = self.trainer.val_dataloaders
        rows = np.arange(len(loader.dataset))[:: -(-len(loader.dataset) // WRITTEN_AT_ONCE)]
        posts, fake, _ = self.transfer_batch_to_device(loader.collate_fn(rows), self.device, 0)
        said = self.network.write(self.network.read(posts), fake, self.summary_tokens)
        return round(float(np.mean(rouges(self.featurizer.tokenizer, said, posts.summary))), 6)

    def summarize(
        self,
        texts: Iterable[str] | pd.DataFrame,
        titles: Iterable[str] | None = None,
        images: Iterable[Any] | None = None,
    ) -> list[str]:
        """The summary that follows each text's verdict. It takes what `predict` takes."""
        return self.judge_and_summarize(self.rows_of(texts, titles, images))["summary"].tolist()

    def judge_and_summarize(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What `judge` gives, and the `summary`, from one reading of each text."""

        def write(posts: Any) -> Iterable[tuple[float, str]]:
            memory = self.network.read(posts)
            logits = self.network.head(self.network.first_state(memory))
            fake = self.calibration(logits).sigmoid() >= self.threshold
            said = decoded(self.featurizer.tokenizer, self.network.write(memory, fake, self.summary_tokens))
            return zip(logits.tolist(), said, strict=True)

        pairs, marks = self.map_and_mark(write, rows)
        verdicts = self.verdicts([logit for logit, _ in pairs], marks)
        return verdicts.assign(summary=[summary for _, summary in pairs])


def _has_summaries(corpus: Corpus) -> bool:
    try:
        return (corpus.rows("train", ["summary"])["summary"] != "").mean() > 0.5
    except FndError:
        return False
