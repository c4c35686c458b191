import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression as Reference

import fnd
from fnd.data import Files
from fnd.errors import FndError
from fnd.models import CNN, NBSVM, Ensemble, LogisticRegression, TfidfLinear
from fnd.models.ensemble.network import best_shares
from fnd.models.ensemble.training import held_out_folds, known_rows
from tests.cli.test_calibrate import posts


def members():
    return [TfidfLinear(), CNN(embedding_size=8, units=4, max_tokens=8)]


@pytest.fixture
def data(news):
    return Files(news, split="random", ratios=(2, 1, 1))


def test_many_rows_give_the_weights_of_logistic_regression_and_none_give_equal_ones():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (50_000, 3))
    labels = rng.random(len(logits)) < 1 / (1 + np.exp(-logits @ [0.9, 0.2, 0]))
    wanted = Reference(C=1e9, fit_intercept=False).fit(logits, labels).coef_[0]
    assert best_shares(logits, labels) == pytest.approx(wanted, abs=0.01)
    assert best_shares(logits * [1, -1, 1], labels)[1] == 0
    assert best_shares(logits[:0], labels[:0]) == pytest.approx([1 / 3] * 3)


def test_it_is_the_weighted_sum_of_its_members_trained_alone(train, data, tmp_path):
    ensemble, alone = Ensemble(members(), epochs=[None, 2]), members()
    train(ensemble, data)
    for member in alone:
        torch.manual_seed(0)
        train(member, data, max_epochs=2)
    rows = data.rows("test")
    wanted = torch.stack([each.raw_logits(rows) for each in alone], 1) @ ensemble.network.head.weight[0]
    ensemble.save(tmp_path / "best.ckpt")
    loaded = fnd.load(tmp_path / "best.ckpt")
    assert loaded.raw_logits(rows) == pytest.approx(wanted, abs=1e-4)
    assert list(loaded.judge(["", "the council " * 9, "the council"])["warning"]) == [
        "empty",
        "truncated",
        "",
    ]


def test_refit_learns_the_validation_rows_after_scoring_them(train, data, news):
    pair = [TfidfLinear(), LogisticRegression()]
    plain, refitted, whole = Ensemble(pair), Ensemble(pair, refit=True), TfidfLinear()
    train(plain, data)
    trainer = train(refitted, data)
    train(whole, Files(news, split="random", ratios=(2, 1, 1), fit_on_validation=True))
    rows = data.rows("test")
    assert refitted.scores["val"] == plain.scores["val"]
    assert refitted.members[0].raw_logits(rows) == pytest.approx(whole.raw_logits(rows), abs=1e-5)
    assert not refitted.members[0].trained_on.has(rows).any()
    with pytest.raises(FndError, match="have learned the validation rows"):
        trainer.validate(refitted, datamodule=data)


def test_folds_hold_out_each_training_row_once_and_need_no_validation(train, data, news):
    table = known_rows(data)
    assert (sum(held_out_folds(table, 3, 0)) == (table["part"] == "train")).all()
    ensemble = Ensemble([TfidfLinear(), LogisticRegression()], folds=2)
    train(ensemble, Files(news, split="random", fit_on_validation=True))
    weights = ensemble.network.head.weight[0]
    assert weights[0] != weights[1]


def test_repeats_of_a_member_get_their_own_seeds_and_all_ignore_the_words(train, data):
    ensemble = Ensemble([members()[1]] * 2, ignore_words=["council"])
    train(ensemble, data, max_epochs=1)
    first, second = (member.predict(["the budget", "the council budget"]) for member in ensemble.members)
    assert first[0] != second[0]
    assert first[0] == pytest.approx(first[1])


def test_a_checkpoint_cannot_name_a_member_that_is_no_imported_detector():
    with pytest.raises(FndError, match="not an imported Detector"):
        Ensemble([{"class_path": "os.system", "init_args": {}}] * 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"members": []}, "from 2"),
        ({"members": "ab"}, "is a detector"),
        ({"epochs": [1]}, "each of the 2"),
        ({"folds": 1}, "from 2"),
    ],
)
def test_impossible_settings(arguments, cause):
    with pytest.raises(FndError, match=cause):
        Ensemble(**arguments)


def test_good_members_on_rare_fakes_get_no_warning_and_one_that_knows_a_text_suffices(train, caplog):
    ensemble = Ensemble([NBSVM(word_ngrams=0), NBSVM(char_ngrams=0)])
    train(ensemble, Files(posts(0, 1000, 0.05), split="random", ratios=(2, 1, 1)))
    assert "no better than chance" not in caplog.text
    assert list(ensemble.members[1].judge(["ww1 ww2"])["warning"]) == ["unknown_words"]
    assert list(ensemble.judge(["ww1 ww2", "市议会"])["warning"]) == ["", "unknown_words"]
