"""HNN against its formulas, written out for one unpadded text at a time."""

from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import ModelCheckpoint
from sklearn.preprocessing import normalize
from torch import nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.features import Cleaner, Tokens
from fnd.features.weighted import WeightedSequences
from fnd.models import HNN
from fnd.models.batches import Batch
from fnd.models.hnn.bags import OneHotBag, TfidfBag
from fnd.optim import MetaheuristicSearch

Small = partial(HNN, units=8, rnn_layers=2, embedding_size=8, batch_size=8, lr=0.01, word2vec_epochs=1)
WORDS, IN_BAGS = 12, 9  # word numbers, of which 0 is padding and 1 unknown
texts = st.lists(st.lists(st.integers(1, WORDS - 1), min_size=1, max_size=9), min_size=1, max_size=4)


def built(seed=0, **settings):
    torch.manual_seed(seed)
    detector = Small(bag_words=IN_BAGS - 2, **settings)
    detector.featurizer = detector.build_featurizer()
    detector.featurizer.vectors, detector.featurizer.idf = torch.randn(WORDS, 5), torch.rand(WORDS)
    detector.configure_model()
    for name, weight in detector.named_parameters():
        if "bias" in name:
            nn.init.normal_(weight, std=0.3)
    return detector


def batch_of(texts):
    ids = nn.utils.rnn.pad_sequence([torch.tensor(text) for text in texts], batch_first=True)
    rows = torch.arange(len(texts))
    return Batch(Tokens(ids, torch.tensor([len(text) for text in texts])), (rows + 1) % 2.0, rows)


def plain_bag(bag, text):
    counts = np.bincount(text, minlength=WORDS)[:IN_BAGS] * (np.arange(IN_BAGS) > 1)
    values = normalize([counts / len(text) * bag.idf.numpy()])[0] if type(bag) is TfidfBag else counts > 0
    return torch.tensor(values).to(bag.weight) @ bag.weight


def plain_attention(attention, states):
    keys, values = attention.key(states), attention.value(states)
    weights = (keys @ attention.query[0] / keys.shape[1] ** 0.5).softmax(dim=0)
    return weights, weights @ values


def plain_features(network, words, text):
    states = nn.RNN.forward(network.rnn, words)[0] if network.rnn else words
    parts = [
        nn.Conv1d.forward(conv, F.pad(words.T, (0, max(0, conv.kernel_size[0] - len(text))))).relu().amax(1)
        for conv in network.convolutions
    ]
    parts += [states.mean(dim=0)] if network.rnn else []
    parts += [plain_attention(network.attention, states)[1]] if network.attention else []
    return network.fusion(torch.cat([*parts, *(plain_bag(bag, text) for bag in network.bags)])).relu()


def plain_losses(detector, texts, labels, seed):
    """The loss of the network's step, and that of the generator's."""
    network, bce = detector.network, F.binary_cross_entropy_with_logits
    generator, critic = network.adversary.generator, network.adversary.critic
    sizes, one = [len(text) for text in texts], network.head.bias.new_ones(1)
    torch.manual_seed(seed)
    kept = (torch.rand(sum(sizes), 1) >= 0.15).split(sizes)
    of_network = of_generator = 0
    for text, label, keep in zip(texts, labels, kept, strict=True):
        words = network.embedding.weight[text]
        code = generator.encoder((words * keep).T).relu()
        forged = generator.decoder(code).T
        genuine = plain_features(network, words, text)
        weight = detector.label_weight * (detector.fake_weight if label else 1)
        of_network += (
            bce(critic(genuine), one)
            + bce(critic(plain_features(network, forged.detach(), text)), 0 * one)
            + weight * bce(network.head(genuine), label * one)
        ) / len(texts)
        of_generator += (
            bce(critic(plain_features(network, forged, text)), one)
            + weight * (label - generator.head(code.mean(dim=1)).sigmoid()[0]).abs()
        ) / len(texts) + detector.reconstruction_weight * (words - forged).abs().mean(1).sum() / sum(sizes)
    return of_network, of_generator


def players(detector):
    generator = list(detector.network.adversary.generator.parameters())
    return [p for p in detector.parameters() if p.requires_grad and p not in set(generator)], generator


def both_ways(ours, texts, seed=0):
    """Run the loss, and return it with the plain form's detector and loss. Both hold their gradients."""
    theirs, batch = deepcopy(ours).double(), batch_of(texts)
    losses = plain_losses(theirs, texts, batch.labels, seed)
    for loss, own in zip(losses, players(theirs), strict=True):
        loss.backward(inputs=own)
    torch.manual_seed(seed)
    loss = ours.loss(batch._replace(labels=batch.labels.to(ours.dtype)))
    loss.backward()
    return loss.item(), theirs, sum(losses).item()


def assert_same_gradients(ours, theirs, atol=5e-5):
    for mine, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(mine.grad.to_dense().double(), other.grad, atol=atol, rtol=1e-3)


@given(
    texts,
    st.sampled_from([torch.float32, torch.float64]),
    st.sets(st.sampled_from(["rnn", "cnn", "attention", "one_hot", "tfidf"]), max_size=2),
    st.integers(0, 99),
)
def test_each_player_gets_the_gradient_of_its_own_loss_alone(texts, dtype, off, seed):
    ours = built(seed, label_weight=2, reconstruction_weight=3, **dict.fromkeys(off, False)).to(dtype)
    ours.fake_weight = 1.5
    loss, theirs, wanted = both_ways(ours, texts, seed)
    assert loss == pytest.approx(wanted, rel=1e-5)
    for mine, other in zip(players(ours), players(theirs), strict=True):
        assert_same_gradients(mine, other)
    assert ours.network.embedding.weight.grad is None


@pytest.mark.parametrize("verdict", [-200, 200])
def test_a_sure_critic_still_teaches_the_generator(verdict):
    ours = built(label_weight=1e-6, reconstruction_weight=0)
    nn.init.constant_(ours.network.adversary.critic.bias, verdict)
    _, theirs, _ = both_ways(ours, [[2, 3, 4, 5, 6, 2], [7]])
    assert_same_gradients(players(ours)[0], players(theirs)[0], atol=1e-3)
    assert_same_gradients(players(ours)[1], players(theirs)[1])


@pytest.mark.parametrize(
    ("optimizer", "plain"), [("adam", torch.optim.Adam), ("sgd", partial(torch.optim.SGD, momentum=0.9))]
)
def test_a_step_equals_one_clipped_step_of_each_players_own_optimiser(optimizer, plain):
    ours = built(optimizer=optimizer, one_hot=optimizer == "sgd", tfidf=False, weight_decay=0.1)
    _, theirs, _ = both_ways(ours, [[2, 3, 4, 5, 6, 2], [7, 8]])
    ours.configure_gradient_clipping(None)
    ours.configure_optimizers().step()
    for own in players(theirs):
        assert nn.utils.clip_grad_norm_(own, 1) > 1
        plain(own, lr=0.01, weight_decay=0.1).step()
    torch.testing.assert_close(ours.double().state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


def test_plain_bce_and_attention_weights():
    detector, texts = built(adversarial=False), [[2, 3, 3, 11, 1], [4]]
    network, batch = detector.network, batch_of(texts)
    words = [network.embedding.weight[text] for text in texts]
    fake, real = (network.head(plain_features(network, *pair)) for pair in zip(words, texts, strict=True))
    detector.fake_weight = 3.0
    torch.testing.assert_close(detector.loss(batch), (3 * F.softplus(-fake) + F.softplus(real))[0] / 2)
    wanted = plain_attention(network.attention, nn.RNN.forward(network.rnn, words[0])[0])[0]
    torch.testing.assert_close(
        network.attention_weights(batch.inputs), torch.stack([wanted, torch.eye(5)[0]])
    )
    assert network.adversary is None


@pytest.mark.parametrize("part", ["rnn", "cnn", "attention", "one_hot", "tfidf", "adversarial"])
def test_a_switch_removes_its_part(part):
    def parts(detector):
        return {type(module).__name__ for module in detector.modules()}

    names = {"rnn": "Elman", "cnn": "MaxConv", "attention": "QueryAttention", "adversarial": "Adversary"}
    name = (names | {"one_hot": OneHotBag.__name__, "tfidf": TfidfBag.__name__})[part]
    assert parts(built()) - parts(built(**{part: False})) - {"Generator", "Conv1d"} == {name}


def test_idf_and_standardised_vectors():
    rows = pd.DataFrame({"title": "", "text": ["a a a a b", "a b b c", "a c", "a"]})
    featurizer = WeightedSequences(Cleaner(), vector_size=4)
    featurizer.fit(rows, seed=0)
    assert featurizer.words == ["a", "b", "c"]
    np.testing.assert_allclose(featurizer.idf[2:], np.log([4 / 4, 4 / 2, 4 / 2]), atol=1e-6)
    np.testing.assert_allclose(featurizer.vectors[2:].mean(dim=0), 0, atol=1e-5)
    np.testing.assert_allclose(featurizer.vectors[2:].std(dim=0, correction=0), 1, atol=1e-5)
    assert not featurizer.vectors[:2].any()
    featurizer.fit(rows.assign(text="a"), seed=0)
    assert featurizer.vectors.isfinite().all()


@pytest.mark.parametrize(
    ("settings", "norm", "limit"),
    [
        ({"gradient_clip_val": 0.02}, 2, 0.02),
        ({"gradient_clip_val": 1e-3, "gradient_clip_algorithm": "value"}, torch.inf, 1e-3),
    ],
)
def test_the_trainers_clipping_applies_to_each_player(train, settings, norm, limit):
    class Measure(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            self.sizes = [
                nn.utils.get_total_norm([p.grad for p in own], norm).item() for own in players(module)
            ]

    train(Small(optimizer="sgd"), max_steps=1, callbacks=[measure := Measure()], **settings)
    assert measure.sizes == pytest.approx([limit, limit], rel=1e-3)


@pytest.mark.parametrize("settings", [{"precision": "bf16-mixed"}, {"accumulate_grad_batches": 2}])
def test_trainer_settings(train, settings):
    train(detector := Small(patience=9), max_epochs=6, **settings)
    assert detector.scores["val"]["auc"] > 0.8


def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path):
    class Keep(Callback):
        def on_train_end(self, trainer, module):
            self.weights = deepcopy(module.state_dict())

    class Reseed(Callback):
        def on_train_epoch_start(self, trainer, module):
            torch.manual_seed(0)

    saver = ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    trainer = train(
        Small(), max_epochs=2, enable_checkpointing=True, callbacks=[saver, Reseed(), whole := Keep()]
    )
    again = type(trainer)(
        max_epochs=2, logger=False, enable_checkpointing=False, callbacks=[Reseed(), resumed := Keep()]
    )
    again.fit(Small(), datamodule=trainer.datamodule, ckpt_path=tmp_path / "epoch=0.ckpt")
    torch.testing.assert_close(resumed.weights, whole.weights)


def test_under_a_search(train, tmp_path):
    space = {"optimizer": ["adam", "sgd"]}
    search = MetaheuristicSearch("RandomSearch", 2, workers=0, space=space, directory=tmp_path)
    train(detector := Small(), max_epochs=2, callbacks=[search], gradient_clip_val=0.5)
    assert detector.scores["val"]["accuracy"] == pytest.approx(search.best_score)


@pytest.mark.parametrize(
    "settings",
    [
        {"rnn": False, "cnn": False, "attention": False},
        {"units": 0},
        {"rnn_layers": 0},
        {"bag_words": 0},
        {"label_weight": 0},
        {"reconstruction_weight": -1},
        {"optimizer": "adamw"},
    ],
)
def test_impossible_settings(settings):
    with pytest.raises(FndError, match=next(iter(settings))):
        HNN(**settings)
