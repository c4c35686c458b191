import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fnd.errors import FndError
from tests.data.invented import PARTS, corpus, news, placed, texts

seeds = st.integers(0, 10_000)


def reposted(seed, count=200):
    """Stories with reposts, some rewritten under the other label, and threads of stories."""
    random = np.random.default_rng(seed)
    story = random.integers(count // 2, size=count)
    stories = texts(count, seed)
    return pd.DataFrame(
        {
            "text": [
                f"{stories[number]} {extra}"
                for number, extra in zip(story, texts(count, seed + 1, 2), strict=True)
            ],
            "label": (story % 3 == 0) ^ (random.random(count) < 0.1),
            "group": np.where(story < 20, story // 2, np.nan),
            "date": pd.Timestamp("2020") + pd.to_timedelta(random.integers(60, size=count), "D"),
            "source": random.choice([f"site{number}" for number in range(15)], count),
            "domain": random.choice(["health", "war", "sport", "money"], count),
            "part": random.choice(["train", "train", "test"], count),
            "raw:story": story,
        }
    )


@given(seeds, st.sampled_from([None, 4]))
def test_no_group_spans_two_parts(seed, folds):
    made = corpus(reposted(seed), split_seed=seed, folds=folds)
    rows = placed(made, "raw:story")
    assert len(rows) == 200
    assert rows.groupby("raw:story").part.nunique().max() == rows.groupby("group").part.nunique().max() == 1
    assert not made.leaked().any()


@settings(max_examples=12)
@given(seeds, st.sampled_from([(7, 1, 2), (0.5, 0.25, 0.25), (80, 20, 0), (9, 0, 1)]))
def test_class_shares_hold(seed, ratios):
    for split, slack in (("random", 1), ("grouped", 4)):
        record = corpus(reposted(seed), split=split, split_seed=seed, ratios=ratios).record()
        for label, total in record["published"].items():
            sizes = [record["rows"][part][label] for part in PARTS]
            assert sizes == pytest.approx(np.array(ratios) / sum(ratios) * total, abs=slack)


@pytest.mark.parametrize("split", ["grouped", "random", "official", "chronological", "source", "domain"])
@settings(max_examples=4)
@given(seeds)
def test_the_order_of_the_rows_changes_nothing(split, seed):
    frame = reposted(seed)
    frame = pd.concat([frame, frame[:30].assign(source="mirror", date=pd.Timestamp("2020-02"))])
    one, other = (corpus(rows, split=split) for rows in (frame, frame.sample(frac=1, random_state=seed)))
    assert one.record() == other.record()
    pd.testing.assert_frame_equal(placed(one).drop(columns="id"), placed(other).drop(columns="id"))


def test_equal_ratios_give_one_split():
    one, other = (corpus(news(45), ratios=ratios).record() for ratios in ([7, 1, 2], (0.7, 0.1, 0.2)))
    assert one == other


def test_every_part_gets_its_share_of_groups():
    rows = placed(corpus(news(400, group=[row // 4 if row < 200 else None for row in range(400)])))
    assert rows.groupby("part").group.nunique().to_dict() == {"train": 35, "val": 5, "test": 10}


@pytest.mark.parametrize("split", ["grouped", "random", "source", "domain"])
def test_folds_test_every_row_once(split):
    tested = [corpus(reposted(0), split=split, folds=3, fold=fold).rows("test").id for fold in range(3)]
    assert sorted(pd.concat(tested).astype(int)) == list(range(200))


@pytest.mark.parametrize("folds", [{}, *({"folds": 3, "fold": fold} for fold in range(3))])
def test_time_only_moves_forward(folds):
    frame = news(200, date=pd.date_range("2020", periods=100).repeat(2))
    made = corpus(pd.concat([frame, news(2, seed=1)]), split="chronological", **folds)
    train, val, test = (made.rows(part) for part in PARTS)
    assert train.date.max() < val.date.min() <= val.date.max() < test.date.min()
    expected = range(50 * folds["fold"] + 50, 50 * folds["fold"] + 100) if folds else range(160, 200)
    assert sorted(test.id.astype(int)) == list(expected)
    assert made.record()["dropped"]["no date"] == {"fake": 1, "real": 1}


def test_a_validation_period_with_one_class_still_leaves_the_test_in_the_future():
    frame = news(100, date=pd.date_range("2020", periods=100))
    frame.loc[70:79, "label"] = 1
    rows = placed(corpus(frame, split="chronological"))
    assert sorted(rows.query("part == 'test'").id.astype(int)) == list(range(80, 100))
    assert rows.groupby("part").label.nunique().tolist() == [2, 2, 2]


@pytest.mark.parametrize("split", ["source", "domain"])
def test_test_names_are_unseen_and_follow_the_seed(split):
    chosen = set()
    for seed in range(5):
        made = corpus(reposted(0), split=split, split_seed=seed)
        names = {part: set(made.rows(part)[split]) for part in PARTS}
        assert names["test"].isdisjoint(names["train"] | names["val"])
        assert made.record()["held_out"] == sorted(names["test"])
        chosen.add(frozenset(names["test"]))
    assert len(chosen) > 1


def test_sources_of_one_class_each_still_give_both_classes_everywhere():
    frame = news(120, source=[f"site{row % 4}" for row in range(120)])
    rows = placed(corpus(frame, split="source"))
    assert rows.groupby("part").label.nunique().tolist() == [2, 2, 2]


def test_hold_out_names_the_test_domain_in_any_case():
    frame = reposted(0)
    made = corpus(
        frame.assign(domain=frame.domain.where(frame.index % 2 == 0, frame.domain.str.upper())),
        split="domain",
        hold_out="War",
    )
    assert sorted(made.rows("test").id.astype(int)) == frame.index[frame.domain == "war"].tolist()


def test_official_validation_is_cut_from_train_in_whole_groups():
    frame = reposted(0)
    rows = placed(corpus(frame, split="official"), "raw:story")
    assert sorted(rows.query("part == 'test'").id.astype(int)) == frame.index[frame.part == "test"].tolist()
    assert (rows.part == "val").sum() == pytest.approx((frame.part == "train").sum() / 8, abs=3)
    assert rows.query("part != 'test'").groupby("raw:story").part.nunique().max() == 1


def test_leaked_marks_the_test_rows_whose_story_was_seen():
    made = corpus(reposted(0), split="random")
    rows = placed(made, "raw:story")
    seen = made.rows("test", ["raw:story"])["raw:story"].isin(rows.query("part != 'test'")["raw:story"])
    assert 0 < seen.sum() < len(seen)
    assert made.leaked().tolist() == seen.tolist()


@pytest.mark.parametrize(
    "frame",
    [
        news(6),
        news(30),
        news(150, fake_every=50),
        news(30).assign(
            text=[f"the very same words in every single row but for {row + 10}" for row in range(30)]
        ),
        news(32).assign(text=[f"{texts(4)[row % 4]} {row + 10}" for row in range(32)]),
    ],
)
def test_small_corpora_have_both_classes_in_every_part(frame):
    assert placed(corpus(frame)).groupby("part").label.nunique().tolist() == [2, 2, 2]


def test_a_giant_chain_is_cut_at_few_links(caplog):
    words = texts(1, words=1300)[0].split()
    made = corpus(news(600).assign(text=[" ".join(words[2 * row : 2 * row + 8]) for row in range(600)]))
    assert [len(made.rows(part)) for part in PARTS] == pytest.approx([420, 60, 120], abs=10)
    assert 0 < made.leaked().mean() < 0.3
    assert "weakest links" in caplog.text


def test_a_viral_story_that_fits_in_training_stays_whole():
    frame = news(400)
    frame.loc[:199, "text"] = [f"{frame.text[0]} {extra}" for extra in texts(200, 1, 2)]
    rows = placed(corpus(frame))
    assert set(rows.part[rows.id.astype(int) < 200]) == {"train"}
    assert (rows.part == "test").sum() == 80


def test_a_declared_group_is_never_cut(caplog):
    rows = placed(corpus(news(200, group=["big"] * 186 + [None] * 14)))
    assert set(rows.part[rows.group == "big"]) == {"train"}
    assert "largest group holds 93%" in caplog.text


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({}, {"split": "grupped"}, "Did you mean 'grouped'"),
        ({}, {"ratios": (8, 2)}, "three sizes"),
        ({}, {"ratios": (0, 1, 1)}, "three sizes"),
        ({}, {"ratios": (1, float("nan"), 1)}, "three sizes"),
        ({}, {"folds": 3, "fold": 3}, "from 0 to folds - 1"),
        ({}, {"fold": 1}, "`folds` is not set"),
        ({}, {"folds": 30}, "fewer `folds`"),
        ({}, {"hold_out": "war"}, "Set `split`"),
        ({}, {"split": "official"}, "needs published parts"),
        ({}, {"split": "chronological"}, "`date_column`"),
        ({"part": "train"}, {"split": "official", "folds": 2}, "fixes the test rows"),
        ({"part": "test"}, {"split": "official"}, "training part has 0 fake"),
        ({"group": "one"}, {}, "Too few groups"),
        ({"source": ["a", "b"] * 20}, {"split": "source"}, "Too few sources"),
        ({"source": ["a", "b"] * 20}, {"split": "source", "hold_out": "a"}, "without one of the classes"),
        ({"domain": "war"}, {"split": "domain", "hold_out": "wars"}, "Did you mean 'war'"),
        (
            {"date": pd.to_datetime(["2017", "2012"] * 20)},
            {"split": "chronological"},
            "Fake rows run from 2017",
        ),
    ],
)
def test_impossible_splits_name_the_cause(columns, arguments, message):
    with pytest.raises(FndError, match=message):
        corpus(news(40, **columns), **arguments).setup()
