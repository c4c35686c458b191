import json
import shutil
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
import yaml
from lightning.pytorch import Callback

import fnd
from fnd.cli import main
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation import check_detector
from fnd.features import Cleaner, Tokens
from fnd.features.hub import Backbone
from fnd.features.subwords import Subwords
from fnd.models import BERT, RoBERTa
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.encoder.stacks import BertStack
from fnd.models.pretrained.base import rate
from fnd.optim import MetaheuristicSearch
from fnd.optim.resuming import EpochSaver
from fnd.runs import fit, score_test_split
from fnd.runs.config import RunConfig
from tests.models.pretrained.tiny import save_encoder

LENGTHS = torch.tensor([9, 2, 5])
MASK = torch.arange(9) < LENGTHS[:, None]
TOKENS = Tokens((torch.arange(27).view(3, 9) + 4) * MASK, LENGTHS)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "electra", "deberta-v2", "modernbert"])
def test_every_mode_equals_the_librarys_model_in_outputs_and_gradients(kind, tmp_path, news):
    folder = save_encoder(tmp_path / kind, news["text"], kind)
    reference = transformers.AutoModel.from_pretrained(folder)
    states = reference(TOKENS.ids, attention_mask=MASK.long(), output_hidden_states=True)
    direction = torch.randn(3, 32)
    (states.last_hidden_state[:, 0] * direction).sum().backward()
    means = [(each * MASK[..., None]).sum(1) / LENGTHS[:, None] for each in states.hidden_states[1:]]

    for layers, pooled in {"all": [], 2: [0], 1: [0, 1], 0: [1, 2]}.items():
        network = EncoderNetwork(Backbone.find(folder), layers, dropout=0, cache_gb=0).eval()
        expected = [means[layer] for layer in pooled] + [states.last_hidden_state[:, 0]] * (layers != 0)
        features = network.features(TOKENS)
        torch.testing.assert_close(features, torch.cat(expected, dim=1), atol=2e-5, rtol=1e-4)
        if layers:
            (features[:, -32:] * direction).sum().backward()
        for name, weight in network.encoder.named_parameters():
            if weight.requires_grad:
                ours = torch.zeros_like(weight) if weight.grad is None else weight.grad
                torch.testing.assert_close(ours, reference.get_parameter(name).grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("detector", "layers"), [(BERT, 2), (RoBERTa, "all")])
def test_conformance(detector, layers, bert):
    check_detector(detector, backbone=bert, trained_layers=layers, lr=3e-3, head_lr=1e-2, max_epochs=4)


def test_an_encoder_with_shared_layers_trains_whole_or_not_at_all(tmp_path, news):
    albert = Backbone.find(save_encoder(tmp_path / "albert", news["text"], "albert"))
    assert EncoderNetwork(albert, "all", 0, 0)(TOKENS).shape == (3, 1)
    assert EncoderNetwork(albert, 0, 0, 0)(TOKENS).shape == (3, 1)
    with pytest.raises(FndError, match="`trained_layers` to all, or to 0"):
        EncoderNetwork(albert, 1, 0, 0)


@pytest.mark.parametrize("layers", [0, 1, "all"])
def test_only_the_chosen_layers_change_and_only_they_are_stored(layers, bert, train, tmp_path, news):
    detector = BERT(backbone=bert, trained_layers=layers, lr=1e-2)
    train(detector, max_epochs=1)
    before, after = transformers.AutoModel.from_pretrained(bert).state_dict(), detector.network.encoder
    changed = {name for name, weight in after.named_parameters() if not weight.equal(before[name])}
    parts = {name.rsplit(".attention", 1)[0][:15] if "layer" in name else "embeddings" for name in changed}
    whole = {"embeddings", "encoder.layer.0", "encoder.layer.1", "encoder.layer.2"}
    assert parts == {0: set(), 1: {"encoder.layer.2"}, "all": whole}[layers]

    detector.save(tmp_path / "best.ckpt")
    stored = torch.load(tmp_path / "best.ckpt")
    names = {name[16:] for name in stored["state_dict"] if name.startswith("network.encoder.")}
    assert names - changed <= {"encoder.layer.2.attention.self.key.bias"} and changed <= names
    assert stored["hyper_parameters"]["revision"] == Backbone.find(bert).revision
    np.testing.assert_allclose(
        fnd.load(tmp_path / "best.ckpt").predict(news), detector.predict(news), atol=1e-6
    )


@pytest.fixture
def frozen_texts(monkeypatch):
    """Counts the texts that pass through the frozen layers."""
    counts, lower = [], BertStack.lower
    monkeypatch.setattr(
        BertStack,
        "lower",
        lambda self, batch, count: counts.append(len(batch.ids)) or lower(self, batch, count),
    )
    return counts


def test_epochs_seeds_splits_and_trials_share_one_pass(bert, train, news, frozen_texts, tmp_path):
    for seed in (0, 1):
        detector, data = BERT(backbone=bert), Files(news, split="random", split_seed=seed)
        search = MetaheuristicSearch(budget=2, workers=0, directory=tmp_path / f"search{seed}")
        train(detector, data, seed, max_epochs=2, num_sanity_val_steps=0, callbacks=[search] * seed)
        score_test_split(detector, data)
    assert sum(frozen_texts) == len(news)


def test_cached_and_uncached_trainings_agree_and_predicting_stores_nothing(bert, train, news, frozen_folder):
    plain, cached = BERT(backbone=bert, cache_gb=0), BERT(backbone=bert)
    train(plain, max_epochs=2)
    assert not frozen_folder.exists()
    train(cached, max_epochs=2)
    stored = set(frozen_folder.iterdir())
    np.testing.assert_allclose(cached.predict(news), plain.predict(news), atol=1e-4)
    assert len(stored) == 60 and set(frozen_folder.iterdir()) == stored


def test_a_changed_backbone_gets_no_old_outputs_and_opens_no_old_checkpoint(
    train, news, tmp_path, frozen_texts
):
    folder = save_encoder(tmp_path / "mine", news["text"])
    train(detector := BERT(backbone=folder), max_epochs=1, num_sanity_val_steps=0)
    detector.save(tmp_path / "best.ckpt")
    shutil.copytree(folder, tmp_path / "moved")
    save_encoder(tmp_path / "mine", news["text"], seed=1)
    train(BERT(backbone=folder), max_epochs=1, num_sanity_val_steps=0)
    assert sum(frozen_texts) == 2 * 60
    with pytest.raises(FndError, match="are not those of revision"):
        fnd.load(tmp_path / "best.ckpt")
    moved = fnd.load(tmp_path / "best.ckpt", backbone=str(tmp_path / "moved"))
    np.testing.assert_allclose(moved.predict(news), detector.predict(news), atol=1e-6)


def test_the_saved_config_spells_out_the_defaults(bert, news, tmp_path, monkeypatch):
    monkeypatch.setattr(RoBERTa, "backbones", {"en": bert, None: "none"})
    news.to_csv(tmp_path / "news.csv")
    flags = [
        "--model=RoBERTa",
        "--data=Files",
        f"--data.path={tmp_path}/news.csv",
        f"--run_dir={tmp_path}/run",
    ]
    config = yaml.safe_load(fit(flags).config.read_text())
    spelled = {"backbone": bert, "revision": Backbone.find(bert).revision, "lr": 3e-4, "trained_layers": 1}
    assert config["model"]["init_args"].items() >= spelled.items() and config["trainer"]["max_epochs"] == 3
    assert "word2vec_epochs" not in config["model"]["init_args"]
    saved = f"--config={fit(flags).config}"
    assert fit([saved, flags[-1]]).record()["finished"]

    def on_top(*changes):
        config = RunConfig([saved, *changes])
        config.settle_model()
        return config.settings["model"]["init_args"] | {"epochs": config.settings["trainer"]["max_epochs"]}

    other = save_encoder(tmp_path / "other", news["text"], seed=1)
    assert on_top("--model.dropout=0.2").items() >= spelled.items()
    assert on_top("--model.trained_layers=all")["lr"] == 2e-5
    assert on_top("--model.trained_layers=all", "--model.lr=0.001")["lr"] == 0.001
    assert on_top(f"--model.backbone={other}")["revision"] == Backbone.find(other).revision
    monkeypatch.setattr(BERT, "backbones", {"en": other, None: "none"})
    assert on_top("--model=BERT")["backbone"] == other
    assert on_top("--model=TfidfLinear")["epochs"] == 10


def test_a_comparison_checks_backbones_first_and_gives_each_detector_its_epochs(
    bert, mt5, news, tmp_path, capsys
):
    news.to_csv(tmp_path / "news.csv")
    corpora = {"news": {"class_path": "Files", "init_args": {"path": str(tmp_path / "news.csv")}}}
    for backbone, status in [(mt5, 2), (bert, 0)]:
        detectors = {
            "linear": "TfidfLinear",
            "bert": {"class_path": "BERT", "init_args": {"backbone": backbone}},
        }
        (tmp_path / "c.yaml").write_text(
            json.dumps({"detectors": detectors, "corpora": corpora, "seeds": [0]})
        )
        assert (
            main(["compare", f"--config={tmp_path}/c.yaml", f"--run_dir={tmp_path}/out", "--workers=0"])
            == status
        )
        configs = sorted(tmp_path.glob("out/cells/**/config.yaml"))
        assert [yaml.safe_load(path.read_text())["trainer"]["max_epochs"] for path in configs] == [3, 10] * (
            not status
        )
    assert "not a text encoder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("space", "message"), [("backbone", "one `backbone`"), ("trained_layers", "add `lr`")]
)
def test_a_space_that_would_compare_unfairly_is_refused(space, message, bert, train):
    with pytest.raises(FndError, match=message):
        train(BERT(backbone=bert), callbacks=[MetaheuristicSearch(space={space: [0, 1]}, workers=0)])


def test_a_resumed_training_ends_as_an_unbroken_one(bert, train, news, tmp_path):
    class Killed(Callback):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 1:
                raise InterruptedError

    whole, resumed, data = BERT(backbone=bert), BERT(backbone=bert), Files(news, split="random")
    train(whole, data, max_epochs=2)
    with pytest.raises(InterruptedError):
        train(
            BERT(backbone=bert), data, max_epochs=2, callbacks=[EpochSaver(tmp_path / "last.ckpt"), Killed()]
        )
    train(
        resumed,
        data,
        max_epochs=2,
        callbacks=[EpochSaver(tmp_path / "new.ckpt")],
        resume=tmp_path / "last.ckpt",
    )
    np.testing.assert_allclose(resumed.predict(news), whole.predict(news), atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "bert_name", "roberta_name"),
    [
        (["The council approved the library budget on Tuesday."], "base-cased", "/roberta-base"),
        (["网传今晚全市停水，请大家互相转告。"], "chinese", "xlm"),
        (["El ayuntamiento aprobó el martes el presupuesto de la biblioteca."], "multilingual", "xlm"),
        (["The council approved the budget.", "网传今晚全市停水，请大家互相转告。"], "multilingual", "xlm"),
    ],
)
def test_the_default_backbone_suits_the_language(texts, bert_name, roberta_name):
    rows = pd.DataFrame({"title": "", "text": texts})
    assert bert_name in BERT().default_backbone(rows) and roberta_name in RoBERTa().default_backbone(rows)


def test_the_rate_rises_then_falls_over_the_accumulated_steps(bert, train):
    assert [rate(step, 6, 0.25) for step in range(7)] == [0.5, 1, 1, 0.75, 0.5, 0.25, 0]
    assert rate(2, 4, 0, cosine=True) == pytest.approx(0.5)

    class Rates(Callback):
        seen = []

        def on_before_optimizer_step(self, trainer, module, optimizer):
            self.seen.append(optimizer.param_groups[0]["lr"] / module.lr)

    detector = BERT(backbone=bert, batch_size=10, warm_up=0.25, patience=9)
    train(detector, max_epochs=None, accumulate_grad_batches=2, callbacks=[Rates()])  # 40 rows, three epochs
    assert Rates.seen == pytest.approx([0.5, 1, 1, 0.75, 0.5, 0.25])


def test_a_special_token_in_a_text_stays_text_and_long_texts_fit_the_positions(bert):
    subwords = Subwords(Cleaner([]), Backbone.find(bert))
    tokens = subwords.numbered(["the <pad> </s> council", "council " * 10**5]).take(np.arange(2))
    assert not {0, 3} & set(tokens.ids[0, : tokens.lengths[0] - 1].tolist())
    assert tokens.lengths[1] == 64


def test_a_tokenizer_for_another_language_is_refused(bert, train, news):
    chinese = news.assign(
        text=[f"网传今晚全市停水第{'一二三四五六七八九十'[n % 10] * (n + 1)} the" for n in range(80)]
    )
    with pytest.raises(FndError, match=r"turns \d+% of the training text into unknown tokens"):
        train(BERT(backbone=bert), Files(chinese, split="random"))


def edited(source, folder, **changes):
    shutil.copytree(source, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    return str(folder)


def test_no_code_that_comes_with_a_backbone_is_run(bert, tmp_path, train):
    auto_map = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    folder = edited(bert, tmp_path / "own", model_type="own", auto_map=auto_map)
    (tmp_path / "own" / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(FndError, match="needs code of its own"):
        train(BERT(backbone=folder))
    assert not (tmp_path / "ran").exists()
    for key in ("attn_implementation", "_attn_implementation", "_attn_implementation_internal"):
        folder = edited(bert, tmp_path / key, **{key: "someone/kernel"})
        model = Backbone.find(folder).model()
        assert model.config._attn_implementation == "sdpa" and not model.use_kernels


@pytest.mark.parametrize(
    ("changes", "removed", "message"),
    [
        ({"model_type": "gpt2"}, [], "not a text encoder"),
        ({"num_hidden_layers": 4}, [], "lacks 16 of its weights"),
        ({}, ["model.safetensors"], "cannot be loaded"),
        ({}, ["tokenizer.json", "tokenizer_config.json"], "has no tokenizer"),
        ({}, ["config.json"], "neither a folder with a config.json nor a hub name"),
    ],
)
def test_an_unusable_backbone_is_refused(changes, removed, message, bert, tmp_path, train):
    folder = edited(bert, tmp_path / "broken", **changes)
    for name in removed:
        (tmp_path / "broken" / name).unlink()
    with pytest.raises(FndError, match=message):
        train(BERT(backbone=folder))


def test_an_unreachable_hub_is_refused(monkeypatch, train):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(FndError, match=r"nobody/nothing cannot be loaded\. Check its name"):
        train(BERT(backbone="nobody/nothing"))


def test_too_little_memory_names_the_settings(bert, train, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
        with pytest.raises(FndError, match=r"needs at least .* `batch_size`.*`trained_layers`"):
            train(BERT(backbone=bert))
    handler = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(BertStack, "upper", lambda *_: torch.empty(2**60))
    with pytest.raises(FndError, match=r"Memory ran out on cpu\. Lower `batch_size`"):
        train(BERT(backbone=bert))
    assert signal.getsignal(signal.SIGTERM) == handler
