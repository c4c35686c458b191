"""The image branch: a frozen vision transformer, and one token that joins its patches with the text."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.features.hub import Backbone
from fnd.features.images import Augmentation, Picture, read_image
from fnd.models.pretrained.cache import Cache
from fnd.models.pretrained.weights import frozen, store_only

LEVELS, SIDE = 4, 224
WIDTH, HEADS = 128, 4
FROZEN_BATCH = 4

View = tuple[Picture, Augmentation]


class FrozenVision(nn.Module):
    """Each image's global token, then its patches at 1/4, 1/2, 3/4 and the whole of the depth."""

    def __init__(self, backbone: Backbone, cache_gb: float) -> None:
        super().__init__()
        config = backbone.config()
        if not all(
            isinstance(getattr(config, name, None), int) for name in ("patch_size", "num_attention_heads")
        ):
            raise FndError(
                f"The `vision_backbone` {backbone.name} is a {config.model_type} model, not a plain vision "
                "transformer. Choose one such as facebook/dinov2-small or google/vit-base-patch16-224."
            )
        self.model, self.processor = backbone.model().requires_grad_(False), backbone.image_processor()
        store_only(self.model, [])
        # DINOv2 fits its positions to any size.
        self.side = min(SIDE, config.image_size) if "dinov2" in config.model_type else config.image_size
        self.width, self.patches = config.hidden_size, (self.side // config.patch_size) ** 2
        self.levels = [-(-config.num_hidden_layers * level // LEVELS) for level in range(1, LEVELS + 1)]
        self.cache = Cache(f"{backbone.revision} vision", self.width, cache_gb)

    def forward(self, pictures: Sequence[Picture], view: int) -> Tensor:
        views = [(picture, Augmentation.of(picture, view)) for picture in pictures]
        outputs = self.cache.fetch(_as_bytes(views), lambda places: self._outputs(views, places))
        return torch.stack([output.to(self.model.device) for output in outputs])

    def precompute(self, wanted: Iterable[tuple[Picture | None, int]]) -> None:
        """Cache pairs of a picture and the number of its view."""
        views = [(picture, Augmentation.of(picture, view)) for picture, view in wanted if picture]
        heights = np.full(len(views), 1 + LEVELS * self.patches)
        self.cache.fill(_as_bytes(views), heights, lambda places: self._outputs(views, places), FROZEN_BATCH)

    def _outputs(self, views: list[View], places: np.ndarray) -> list[Tensor]:
        images = [
            augment(read_image(picture.path, self.side)) for picture, augment in (views[at] for at in places)
        ]
        pixels = self.processor(
            images, do_resize=False, do_center_crop=False, return_tensors="pt"
        ).pixel_values
        with frozen(self.model):
            output = self.model(pixels.to(self.model.device, self.model.dtype), output_hidden_states=True)
        levels = [output.hidden_states[level][:, -self.patches :] for level in self.levels]
        return list(F.layer_norm(torch.cat([output.last_hidden_state[:, :1], *levels], dim=1), [self.width]))


def _as_bytes(views: list[View]) -> list[bytes]:
    return [f"{picture.digest} {tuple(augmentation)}".encode() for picture, augmentation in views]


class Fusion(nn.Module):
    """The image attends to the text and the text to the image. Their two first outputs make one token.

    A frozen decoder is slow to learn to read that token, so `lean` also takes the image's global token
    straight to the verdict.
    """

    def __init__(self, image_width: int, text_width: int) -> None:
        super().__init__()
        self.whole = nn.Linear(image_width, WIDTH)
        self.levels = nn.ModuleList(nn.Linear(image_width, WIDTH) for _ in range(LEVELS))
        self.text = nn.Linear(text_width, WIDTH)
        self.to_text, self.to_image = (
            nn.MultiheadAttention(WIDTH, HEADS, batch_first=True) for _ in range(2)
        )
        self.token = nn.Linear(2 * WIDTH, text_width)
        self.lean = nn.Linear(image_width, 1, bias=False)
        nn.init.zeros_(self.lean.weight)

    def forward(self, seen: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        levels = zip(self.levels, seen[:, 1:].chunk(LEVELS, dim=1), strict=True)
        patches = torch.stack([project(level) for project, level in levels]).mean(dim=0)
        image, text = torch.cat([self.whole(seen[:, :1]), patches], dim=1), self.text(states)
        from_text, _ = self.to_text(image[:, :1], text, text, ~mask, need_weights=False)
        from_image, _ = self.to_image(text[:, :1], image, image, need_weights=False)
        return self.token(torch.cat([image[:, :1] + from_text, text[:, :1] + from_image], dim=2))
