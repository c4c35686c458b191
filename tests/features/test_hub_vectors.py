import numpy as np
import pytest

from fnd.features import Cleaner, WordSequences
from tests.models.pretrained.tiny import save_encoder


def test_vectors_from_an_encoders_table(tmp_path, news):
    from transformers import AutoModel, AutoTokenizer

    folder = save_encoder(tmp_path, news["text"])
    featurizer = WordSequences(Cleaner(["lowercase"], ()), vector_file=f"hub:{folder}")
    featurizer.fit(news.assign(title=""), seed=0)
    ids = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids(featurizer.words[:2])
    first, second = AutoModel.from_pretrained(folder).get_input_embeddings().weight[ids].detach()
    ours = featurizer.vectors[-len(featurizer.words) :]
    gap = ours[0] - ours[1]
    assert np.corrcoef(gap, first - second)[0, 1] == pytest.approx(1)  # centring and scaling leave this
