import pandas as pd
import pytest
from jsonargparse import ArgumentParser

from fnd.data import Corpus, Joined
from fnd.errors import FndError
from tests.data.invented import corpus, news, placed


def test_repeats_and_near_duplicates_are_found_across_corpora():
    first = news(40)
    second = pd.concat([first[:4], first[4:].assign(text=first.text[4:] + " again")])
    joined = Joined([corpus(first), corpus(second)])
    assert joined.record()["dropped"] == {"repeat": {"fake": 2, "real": 2}}
    rows = placed(joined)
    assert rows.groupby(rows.text.str[:30]).part.nunique().max() == 1


def test_corpora_of_one_class_each_make_a_whole_and_keep_their_groups_apart():
    halves = [corpus(news(20, label, group=range(20)).assign(label=label)) for label in (0, 1)]
    assert placed(Joined(halves)).group.nunique() == 40


def test_one_corpus_can_be_held_out():
    joined = Joined([corpus(news(40)), corpus(news(30, 1))], split="source", hold_out="_Frame 2")
    assert set(joined.rows("test").text) == set(news(30, 1).text)


def test_given_test_rows_are_never_trained_on():
    given = corpus(news(40, part=["train"] * 30 + ["test"] * 10))
    given.default_split = lambda: "official"
    joined = Joined([given, corpus(pd.concat([news(20, 1), news(40)[36:]]))])
    assert set(joined.rows("test").text) == set(news(40).text[30:])
    assert joined.record()["dropped"] == {"repeat of a held-out row": {"fake": 2, "real": 2}}


def test_a_setting_that_would_be_lost_is_refused():
    with pytest.raises(FndError, match=r"`split` of _Frame.*Set it on `Joined`"):
        Joined([corpus(news(40), split="random")])


def test_joined_from_yaml(tmp_path):
    for seed in (0, 1):
        news(20, seed).replace({"label": {0: "real", 1: "fake"}}).to_csv(
            tmp_path / f"{seed}.csv", index=False
        )
    parser = ArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(Corpus, "data")
    config = f"""
    data:
      class_path: Joined
      init_args:
        ratios: [2, 1, 1]
        corpora:
          - {{class_path: Files, init_args: {{path: {tmp_path}/0.csv}}}}
          - {{class_path: Files, init_args: {{path: {tmp_path}/1.csv}}}}
    """
    saved = parser.dump(parser.parse_string(config))
    joined = parser.instantiate(parser.parse_string(saved)).data
    assert joined.record()["rows"]["test"] == {"fake": 5, "real": 5}
