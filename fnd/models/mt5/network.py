"""A T5 whose decoder says "real" or "fake", and then a summary."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from xxhash import xxh3_128

from fnd.errors import FndError
from fnd.features import Tokens
from fnd.features.hub import Backbone
from fnd.features.posts import PostBatch
from fnd.features.sequences import Sequences
from fnd.models.mt5.t5 import Memory, run_stack
from fnd.models.mt5.vision import FrozenVision, Fusion
from fnd.models.network import Network
from fnd.models.pretrained.cache import Cache
from fnd.models.pretrained.packing import Packing, fetch_texts, fill_texts
from fnd.models.pretrained.weights import frozen, store_only

Stage = Literal["encoder", "decoder", "biases", "ppo"]
VERDICTS = ("real", "fake")


class MT5Network(Network):
    verdicts: Tensor

    def __init__(self, backbone: Backbone, tokenizer: Any, vision: Backbone | None, cache_gb: float) -> None:
        from transformers import GenerationConfig

        super().__init__()
        self.t5 = backbone.model("AutoModelForSeq2SeqLM")
        config = self.t5.config
        for module in self.t5.modules():
            if type(getattr(module, "act", None)).__name__ == "NewGELUActivation":
                module.act = nn.GELU(approximate="tanh")  # the same function, in one kernel
        self.start, self.end = config.pad_token_id, tokenizer.eos_token_id
        # Without the backbone's own settings, such as beams or penalties, a sample is one of the policy.
        self.t5.generation_config = GenerationConfig(
            decoder_start_token_id=self.start, pad_token_id=self.start, eos_token_id=self.end
        )
        self.scale = config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0
        self.register_buffer("verdicts", torch.tensor(_verdict_tokens(tokenizer, backbone)), persistent=False)
        self.vision = FrozenVision(vision, cache_gb) if vision else None
        self.fusion = Fusion(self.vision.width, config.d_model) if self.vision else None
        self.value = nn.Linear(config.d_model, 1)
        nn.init.zeros_(self.value.weight)
        self.revision, self.cache_gb = backbone.revision, cache_gb
        self.cache: Cache | None = None  # of the encoder's output, while that is frozen
        self.register_load_state_dict_post_hook(_forget_cache)
        store_only(self.t5, self.trained_in("encoder") + self.trained_in("decoder"))
        self.train()

    def trained_in(self, stage: Stage) -> list[nn.Parameter]:
        """The embedding, which the encoder, the decoder and perhaps the output layer share, is never one."""
        t5, fusion = self.t5, dict(self.fusion.named_parameters()) if self.fusion else {}
        decoder = [*t5.decoder.parameters(), *t5.lm_head.parameters(), *fusion.values()]
        weights = {
            "encoder": [*t5.encoder.parameters(), *fusion.values()],
            "decoder": decoder,
            # T5 has no biases but those of relative positions, so its norms' scales join them.
            "biases": [
                *(
                    weight
                    for name, weight in t5.named_parameters()
                    if "_bias" in name or "layer_norm" in name
                ),
                *(weight for name, weight in fusion.items() if name.endswith("bias")),
            ],
            "ppo": [*decoder, *self.value.parameters()],
        }[stage]
        return [weight for weight in weights if weight is not t5.shared.weight]

    def begin(self, stage: Stage | None) -> None:
        self.requires_grad_(False)
        self.cache = None
        for weight in self.trained_in(stage) if stage else ():
            weight.requires_grad_()
        if stage in ("decoder", "ppo"):
            digest = xxh3_128(self.revision.encode())
            for weight in self.t5.encoder.parameters():
                digest.update(weight.detach().float().cpu().numpy().data)
            self.cache = Cache(f"{digest.hexdigest()} t5", self.t5.config.d_model, self.cache_gb)

    def precompute(self, texts: Sequences) -> None:
        if self.cache:
            fill_texts(self.cache, texts, texts.lengths, self._frozen_outputs)

    def read(self, posts: PostBatch) -> Memory:
        """The encoder's states, and after them the image's token where there is an image."""
        batch = Packing(posts.text)
        if self.cache:
            outputs = fetch_texts(self.cache, posts.text, self._frozen_outputs)
            states = torch.cat([output.to(self.value.weight) for output in outputs])
        else:
            states = run_stack(self.t5.encoder, batch)
        memory = Memory(batch.pad(states), batch.mask, states.new_zeros(len(batch.ids), 1))
        if not (self.vision and self.fusion and any(posts.pictures)):
            return memory
        shown = torch.tensor([picture is not None for picture in posts.pictures], device=states.device)
        seen = self.vision(list(filter(None, posts.pictures)), posts.view).to(states)
        token = torch.zeros_like(memory.states[:, :1])
        token[shown] = self.fusion(seen, memory.states[shown], memory.mask[shown]).to(token)
        memory.lean[shown] = self.fusion.lean(seen[:, 0]).to(token)
        return memory._replace(
            states=torch.cat([memory.states, token], dim=1),
            mask=torch.cat([memory.mask, shown[:, None]], dim=1),
        )

    def features(self, posts: PostBatch) -> Tensor:
        return self.first_state(self.read(posts))

    def first_state(self, memory: Memory) -> Tensor:
        ones = torch.ones(len(memory.mask), dtype=torch.long, device=memory.mask.device)
        states = run_stack(self.t5.decoder, Packing(Tokens(ones[:, None] * self.start, ones)), memory)
        return torch.cat([states, memory.lean], dim=1)

    def head(self, features: Tensor) -> Tensor:  # type: ignore[override]
        """The logit of a softmax over the two verdict words alone, plus the image's lean."""
        real, fake = self.t5.lm_head.weight[self.verdicts]
        return features[:, :-1] @ (fake - real) * self.scale + features[:, -1]

    def follow(
        self, memory: Memory, fake: Tensor, summary: Tokens, temperature: float = 1.0
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Decode the given verdicts and summaries. Returns the verdicts' logits and, for each summary token
        end to end, its log-probability and the decoder's state before it."""
        batch = Packing(
            Tokens(torch.cat([self._opening(fake), summary.ids[:, :-1]], dim=1), summary.lengths + 1)
        )
        states, said = batch.pad(run_stack(self.t5.decoder, batch, memory)), Packing(summary)
        before = said.pack(states[:, 1:])
        logits = self.t5.lm_head(before * (self.scale / temperature))
        return (
            self.head(torch.cat([states[:, 0], memory.lean], dim=1)),
            -F.cross_entropy(logits, said.pack(said.ids), reduction="none"),
            before,
        )

    def write(self, memory: Memory, fake: Tensor, limit: int, temperature: float | None = None) -> Tokens:
        """The summaries that follow these verdicts: sampled at a temperature, else greedy."""
        from transformers.modeling_outputs import BaseModelOutput

        sampling = {"do_sample": True, "temperature": float(temperature), "top_k": 0} if temperature else {}
        with frozen(self.t5):
            ids = self.t5.generate(
                encoder_outputs=BaseModelOutput(memory.states.to(self.value.weight)),
                attention_mask=memory.mask.long(),
                decoder_input_ids=self._opening(fake),
                max_new_tokens=limit,
                **sampling,
            )[:, 2:]
        return Tokens(ids, (((ids == self.end).cumsum(dim=1) == 0).sum(dim=1) + 1).clamp(max=ids.shape[1]))

    def _opening(self, fake: Tensor) -> Tensor:
        return F.pad(self.verdicts[fake.long()][:, None], (1, 0), value=self.start)

    def _frozen_outputs(self, tokens: Tokens) -> tuple[Tensor, ...]:
        batch = Packing(tokens, self.t5.device)
        with frozen(self.t5.encoder):
            return batch.split(run_stack(self.t5.encoder, batch))


def _forget_cache(network: Any, _: Any) -> None:
    network.cache = None


def _verdict_tokens(tokenizer: Any, backbone: Backbone) -> list[int]:
    tokens = [tokenizer(word, add_special_tokens=False)["input_ids"][0] for word in VERDICTS]
    if tokens[0] == tokens[1]:
        raise FndError(
            f'The tokenizer of {backbone.name} starts "real" and "fake" with the same token, so the first '
            "token cannot be the verdict. Choose another `backbone`."
        )
    return tokens
