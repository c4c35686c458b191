import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
import yaml
from lightning.pytorch import Callback
from PIL import Image

import fnd
from fnd.cli import main
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation import check_detector
from fnd.evaluation.conformance import tiny_rows
from fnd.features import Cleaner
from fnd.features.hub import Backbone
from fnd.features.posts import Posts
from fnd.models import MT5
from fnd.models.mt5.network import MT5Network
from fnd.models.mt5.ppo import PPO, decoded
from fnd.optim import MetaheuristicSearch
from fnd.runs import fit, score_file
from tests.models.pretrained.tiny import save_t5

ROWS = tiny_rows().assign(title="")
QUICK = {"phase_epochs": [1, 1, 1], "summary_tokens": 4, "rollouts": 16, "ppo_passes": 2, "lr": 3e-3}


def corpus(rows=ROWS):
    return Files(rows, fake_label=1, split="random", ratios=(2, 1, 1))


def pictured(folder):
    """The texts say nothing, and the fake posts' images are red."""
    rng = np.random.default_rng(0)
    for row, label in enumerate(ROWS["label"]):
        pixels = rng.integers(0, 60, (20, 24, 3)) + ([190, 0, 0] if label else [0, 0, 190])
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{row}.png")
    return ROWS.assign(text="city water", image=[str(folder / f"{row}.png") for row in range(len(ROWS))])


@pytest.mark.parametrize(("kind", "tied"), [("mt5", False), ("t5", True)])
def test_scores_and_gradients_equal_the_librarys_model(kind, tied, tmp_path):
    backbone = Backbone.find(save_t5(tmp_path / kind, ROWS["text"], kind, tied))
    featurizer = Posts(Cleaner([]), backbone, summary_tokens=8)
    posts, fake = featurizer.transform(ROWS).take(np.arange(6)), torch.tensor(ROWS["label"][:6].to_numpy())
    network = MT5Network(backbone, featurizer.tokenizer, None, 0).eval()
    logits, log_probs, _ = network.follow(network.read(posts), fake, posts.summary)
    (logits.sum() + log_probs.sum()).backward()

    reference = transformers.AutoModelForSeq2SeqLM.from_pretrained(backbone.name)
    words = torch.tensor(featurizer.tokenizer.convert_tokens_to_ids(["real", "fake"]))
    target = torch.cat([words[fake, None], posts.summary.ids], dim=1)
    scores = reference(posts.text.ids, (posts.text.ids != 0).long(), labels=target).logits
    expected = scores[:, 0, words].diff()[:, 0]
    chosen = scores.log_softmax(2).gather(2, target[..., None])[:, 1:, 0][posts.summary.ids != 0]
    (expected.sum() + chosen.sum()).backward()
    for ours, theirs in [(logits, expected), (network(posts), expected), (log_probs, chosen)]:
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    for name, weight in reference.named_parameters():
        torch.testing.assert_close(network.t5.get_parameter(name).grad, weight.grad, atol=1e-3, rtol=1e-3)
    assert any(weight is network.t5.lm_head.weight for weight in network.trained_in("decoder")) != tied


@pytest.mark.slow
def test_conformance(mt5):
    check_detector(MT5, backbone=mt5, **QUICK | {"phase_epochs": [3, 1, 1], "lr": 1e-2})


def test_each_stage_changes_its_own_parameters_and_no_others(mt5, dino, train, tmp_path):
    class Snapshots(Callback):
        taken = []

        def on_train_epoch_end(self, trainer, module):
            self.taken.append({name: weight.clone() for name, weight in module.network.named_parameters()})

        on_train_start = on_train_epoch_end

    detector = MT5(backbone=mt5, vision_backbone=dino, **QUICK)
    train(
        detector, corpus(pictured(tmp_path).assign(text=ROWS["text"])), max_epochs=9, callbacks=[Snapshots()]
    )
    names = set(Snapshots.taken[0])

    def having(*pieces):
        return {name for name in names if any(piece in name for piece in pieces)}

    decoder = having("t5.decoder", "lm_head", "fusion")
    assert [
        {name for name in names if not old[name].equal(new[name])} for old, new in pairwise(Snapshots.taken)
    ] == [
        having("t5.encoder", "fusion"),
        decoder,
        having("layer_norm", "relative_attention_bias") | having("fusion") & having("bias"),
        decoder | having("value.") - having("vision"),
    ]
    assert not {
        name for name in detector.state_dict() if "vision" in name or "shared" in name or "embed_" in name
    }


def test_cached_and_uncached_trainings_agree(mt5, dino, train, tmp_path, frozen_folder):
    rows, scores = pictured(tmp_path).assign(text=ROWS["text"]), []
    for limit in (0, 1):
        detector = MT5(backbone=mt5, vision_backbone=dino, cache_gb=limit, **QUICK | {"ppo": False})
        train(detector, corpus(rows))
        assert frozen_folder.exists() == bool(limit)
        scores.append(detector.predict(rows))
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_ppo_raises_the_reward(mt5, train, monkeypatch):
    rewards, sample = [], PPO.sample
    monkeypatch.setattr(PPO, "sample", lambda *args: rewards.append(sample(*args)) or 0.0)
    rows = pd.concat([ROWS.assign(text=ROWS["text"] + " city" * copy) for copy in range(10)]).assign(
        Summary="hoax cure"
    )
    settings = {"phase_epochs": [0, 0, 1], "lr": 1e-5, "head_lr": 1e-5, "ppo_lr": 1e-2, "kl_penalty": 0.001}
    detector = MT5(backbone=mt5, **QUICK | settings | {"rollouts": 32, "batch_size": 32, "ppo_passes": 4})
    train(detector, Files(rows, fake_label=1, split="random", ratios=(8, 1, 1)))
    assert detector.hparams["summary"] == "summary"
    assert rewards[0] < 0.3 and rewards[-1] > 0.7


@pytest.mark.parametrize(("after_ppo", "kept"), [(0.5, 0), (0.75, 1)])
def test_ppo_is_undone_only_if_it_lowers_the_validation_score(after_ppo, kept, mt5, train, monkeypatch):
    ends, score = {}, MT5.on_validation_epoch_end

    def scripted(self):
        score(self)
        self.scores["val"]["accuracy"] = {"encoder": 1.0, "ppo": after_ppo}.get(self.stage, 0.75)
        ends[self.stage] = self.network.t5.lm_head.weight.clone()

    monkeypatch.setattr(MT5, "on_validation_epoch_end", scripted)
    train(detector := MT5(backbone=mt5, **QUICK), corpus(), max_epochs=None)
    recorded = {"encoder_accuracy": 1.0, "biases_accuracy": 0.75, "ppo_accuracy": after_ppo, "ppo_kept": kept}
    assert detector.scores["val"].items() >= (recorded | {"accuracy": 0.75}).items()
    assert detector.network.t5.lm_head.weight.equal(ends["ppo" if kept else "biases"])


@pytest.fixture
def run(mt5, tmp_path, monkeypatch):
    """Fits into a folder, perhaps killed in an epoch's second step. Returns the stages that began."""
    ROWS.to_csv(tmp_path / "rows.csv")
    config = {
        "model": {"class_path": "MT5", "init_args": QUICK | {"backbone": mt5, "phase_epochs": [2, 1, 1]}},
        "data": {"class_path": "Files", "init_args": {"path": str(tmp_path / "rows.csv"), "fake_label": 1}},
    }
    step, begun, kill = MT5.training_step, [], []

    class Killed(BaseException):
        pass

    def watched(self, batch, index):
        begun.extend([self.stage] * (index == 0))
        if index == 1 and len(begun) in kill:
            raise Killed
        return step(self, batch, index)

    monkeypatch.setattr(MT5, "training_step", watched)

    def start(name, kill_in=None, trainer=None):
        begun[:], kill[:] = [], [kill_in]
        try:
            fit(config | {"run_dir": str(tmp_path / name), "trainer": trainer or {}})
        except Killed:
            begun.append("killed")
        return begun

    return start


def scores_of(folder):
    return fnd.load(folder / "best.ckpt").predict(ROWS)


def test_a_run_killed_in_each_stage_resumes_there(run, tmp_path):
    assert run("whole") == ["encoder", "encoder", "decoder", "biases", "ppo"]
    for stages in pairwise(["encoder", "encoder", "decoder", "biases", "ppo"]):
        assert run("killed", kill_in=2) == [*stages, "killed"]
    assert run("killed") == ["ppo"]
    np.testing.assert_allclose(scores_of(tmp_path / "killed"), scores_of(tmp_path / "whole"), atol=1e-6)
    whole, killed = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("whole", "killed")
    )
    assert killed == whole and {"val/decoder_accuracy", "val/ppo_rouge1"} < whole.keys()


@pytest.mark.slow
def test_a_search_trains_the_phases_once_and_resumes_in_them(run, tmp_path):
    arguments = {"algorithm": "PSODO", "budget": 3, "workers": 0}
    search = {"callbacks": [{"class_path": "MetaheuristicSearch", "init_args": arguments}]}
    assert run("search", 3, search) == ["encoder", "encoder", "decoder", "killed"]
    assert run("search", 4, search) == ["decoder", "biases", "ppo", "ppo", "killed"]
    assert run("search", None, search) == ["ppo"] * 3  # two trials and the winner
    assert list(pd.read_csv(tmp_path / "search" / "trials.csv")["state"]) == ["complete"] * 3
    again = fit(
        yaml.safe_load((tmp_path / "search" / "config.yaml").read_text())
        | {"run_dir": str(tmp_path / "again")}
    )
    np.testing.assert_allclose(scores_of(again.path), scores_of(tmp_path / "search"), atol=1e-5)


def test_images_decide_where_the_text_cannot(mt5, dino, train, tmp_path, capsys):
    rows = pictured(tmp_path)
    detector = MT5(backbone=mt5, vision_backbone=dino, **QUICK | {"phase_epochs": [6, 0, 0], "batch_size": 8})
    train(detector, corpus(rows), max_epochs=6)
    assert list(detector.predict(rows) > 0.5) == list(rows["label"] == 1)
    mixed = detector.predict(
        ["city water"] * 4, images=[rows["image"][0], None, tmp_path / "gone.png", rows["image"][1]]
    )
    alone = [detector.predict(rows[:1]), *[detector.predict("city water")] * 2, detector.predict(rows[1:2])]
    np.testing.assert_allclose(mixed, np.concatenate(alone), atol=1e-5)

    detector.save(checkpoint := tmp_path / "best.ckpt")
    pd.DataFrame({"text": "city water", "shot": ["0.png", "1.png"]}).to_csv(tmp_path / "new.csv", index=False)
    typed = [
        "--text=city water",
        f"--image={tmp_path}/0.png",
        "--text=city water",
        f"--image={tmp_path}/1.png",
    ]
    for number, given in enumerate([typed, [f"--input={tmp_path}/new.csv", "--image_column=shot"]]):
        output = tmp_path / f"{number}.csv"
        assert main(["predict", f"--ckpt_path={checkpoint}", "--summary", f"--output={output}", *given]) == 0
        judged = pd.read_csv(output, keep_default_na=False)
        assert list(judged["prediction"]) == ["real", "fake"]
        assert list(judged["summary"]) == detector.summarize(rows[:2])


def test_wrong_image_paths_are_refused_unless_images_are_off(mt5, dino, train):
    rows = ROWS.assign(image=[f"/nowhere/{row}.jpg" for row in range(len(ROWS))])
    with pytest.raises(
        FndError, match=r"48 of 48 images .* '/nowhere/\d+\.jpg' does not .* --model\.images false"
    ):
        train(MT5(backbone=mt5, vision_backbone=dino), corpus(rows))
    train(detector := MT5(backbone=mt5, images=False, **QUICK), corpus(rows), max_epochs=1)
    with pytest.raises(FndError, match="reads no images"):
        detector.predict(["city"], images=["a.jpg"])


@pytest.mark.parametrize(
    ("summary", "inputs", "references"),
    [
        ("headline", ["city water people", "hoax secret"], ["hoax", "hoax secret"]),
        ("lead", ["hoax city water people", "hoax secret"], ["hoax city water", "hoax secret"]),
        ("gist", ["hoax city water people", "hoax secret"], ["cure", "hoax secret"]),
    ],
)
def test_the_reference_is_a_column_the_headline_or_the_lead(summary, inputs, references, mt5):
    rows = pd.DataFrame(
        {"title": ["hoax", "hoax secret"], "text": ["city water people", ""], "gist": ["cure", ""]}
    )
    featurizer = Posts(Cleaner([]), Backbone.find(mt5), summary=summary, summary_tokens=4)
    posts = featurizer.transform(rows).take(np.arange(2))
    assert [decoded(featurizer.tokenizer, tokens) for tokens in posts[:2]] == [inputs, references]


def test_other_kinds_of_backbone_are_refused(mt5, bert, train, tmp_path):
    with pytest.raises(FndError, match=r"is a bert model\. Choose a T5"):
        train(MT5(backbone=bert), corpus())
    with pytest.raises(FndError, match="not a plain vision transformer"):
        train(MT5(backbone=mt5, vision_backbone=bert), corpus(pictured(tmp_path)))


def test_a_few_bad_images_are_masked_and_the_named_column_is_remembered(mt5, dino, train, tmp_path, caplog):
    rows = pictured(tmp_path).assign(text=ROWS["text"], split=["train"] * 32 + ["val"] * 16)
    rows.loc[32:, "image"] = ["gone.png", "lost.png"] + [""] * 14  # all that validation has
    named = Files(rows.rename(columns={"image": "shot"}), fake_label=1, image_column="shot")
    train(detector := MT5(backbone=mt5, vision_backbone=dino, **QUICK), named, max_epochs=1)
    assert "2 of 34 images are missing" in caplog.text
    new = pictured(tmp_path).rename(columns={"image": "shot"})
    assert score_file(detector, Files(new, fake_label=1))["n"] == len(new)  # told apart by their images alone
    score_file(detector, Files(ROWS.assign(text=ROWS["text"] + " city"), fake_label=1))
    assert caplog.text.count("no image column") == 1


def test_a_diverging_ppo_is_undone(mt5, train):
    train(detector := MT5(backbone=mt5, **QUICK | {"ppo_lr": 1e12, "rollouts": 8}), corpus(), max_epochs=4)
    assert detector.scores["val"]["ppo_kept"] == 0 and np.isfinite(detector.predict(ROWS)).all()


@pytest.mark.parametrize(
    ("arguments", "search", "trainer", "message"),
    [
        ({"ppo": False}, {}, {}, "With `ppo` off"),
        ({}, {}, {"max_epochs": 2}, "before the stage that is searched"),
        ({}, {"refit": True}, {}, "`refit` off"),
        ({}, {}, {"check_val_every_n_epoch": 2}, "`check_val_every_n_epoch` at 1"),
    ],
)
def test_settings_that_would_lose_a_stage_are_refused(arguments, search, trainer, message, mt5, train):
    callbacks = [MetaheuristicSearch(workers=0, **search)]
    with pytest.raises(FndError, match=message):
        train(
            MT5(backbone=mt5, **QUICK | arguments),
            corpus(),
            **{"max_epochs": 4, "callbacks": callbacks} | trainer,
        )
