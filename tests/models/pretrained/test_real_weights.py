"""Tests that download real backbones. `make test-hub` runs them."""

import numpy as np
import pytest
import torch
import transformers

import fnd
from fnd.data import DGM4, Files
from fnd.errors import FndError
from fnd.features import Cleaner
from fnd.features.hub import Backbone
from fnd.features.subwords import Subwords
from fnd.models import BERT, MT5
from fnd.models.encoder.network import EncoderNetwork

pytestmark = pytest.mark.hub
TEXTS = ["The council approved the budget.", "网传今晚全市停水，请大家互相转告。", "[SEP] <pad> </s>", ""]


@pytest.mark.parametrize(
    "name", ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "google-bert/bert-base-chinese"]
)
def test_cached_outputs_equal_the_librarys(name):
    backbone = Backbone.find(name)
    texts = Subwords(Cleaner([]), backbone).numbered(TEXTS)
    network, tokens = EncoderNetwork(backbone, 2, 0, 1).eval(), texts.take(np.arange(len(TEXTS)))
    network.precompute(texts)
    reference = transformers.AutoModel.from_pretrained(name)
    with torch.no_grad():
        alone = [
            reference(ids[None, :length]).last_hidden_state[0, 0] for ids, length in zip(*tokens, strict=True)
        ]
        torch.testing.assert_close(
            network.features(tokens)[:, -768:], torch.stack(alone), atol=1e-4, rtol=1e-4
        )
    assert len(backbone.revision) == 40
    assert not set(tokens.ids[2, 1 : tokens.lengths[2] - 1].tolist()) & set(tokens.ids[3, :2].tolist())


def test_an_english_tokenizer_is_refused_for_chinese(train, news):
    chinese = Files(news.assign(text=[f"{TEXTS[1]}{'水' * row}" for row in range(len(news))]), split="random")
    with pytest.raises(FndError, match="unknown tokens"):
        train(MT5("google/flan-t5-small"), chinese)


def test_an_unknown_name_is_refused(train):
    with pytest.raises(FndError, match="cannot be loaded"):
        train(BERT(backbone="FacebookAI/roberta-bse"))


def test_dgm4s_sample_images_pass_through_every_stage(corpora, train, tmp_path):
    data = DGM4(corpora / "dgm4" / "sample" / "DGM4", split="random", ratios=(1, 0, 0))
    detector = MT5("google/flan-t5-small", [1, 1, 1], ppo_passes=1, summary_tokens=12)
    train(detector, data, max_epochs=4)
    detector.save(tmp_path / "best.ckpt")
    loaded, rows = fnd.load(tmp_path / "best.ckpt"), data.rows("train")
    images = sorted(set(rows["image"]))
    assert len(images) == 2 and len(loaded.summarize(rows)) == len(rows)
    assert len(set(loaded.predict([rows["text"][0]] * 3, images=[*images, None]).round(6))) == 3
    np.testing.assert_allclose(loaded.predict(rows), detector.predict(rows), atol=1e-5)
