"""TfidfLinear with its defaults, trained on a run's own split."""

import json
from contextlib import suppress
from hashlib import blake2b

import torch
from lightning.pytorch.utilities.seed import isolate_rng

import fnd
from fnd.data import Corpus
from fnd.errors import FndError
from fnd.models import Detector, TfidfLinear
from fnd.optim.inner import inner_trainer
from fnd.optim.trial import quiet
from fnd.storage import cache_dir

KEPT = 10  # baselines in the cache, where all runs on a split and their `fnd test` find them


def baseline_of(detector: Detector, corpus: Corpus, refit: bool = False) -> Detector:
    """Blind to the same words as the detector, which is its own baseline if it has these settings. With
    `refit`, it learns the validation rows too."""
    hidden = detector.hparams.get("ignore_words", ())
    if _identity(detector) == _identity(TfidfLinear(ignore_words=hidden)):
        return detector
    threshold = None
    if refit:  # as for the detector, the first training's calibration and threshold stand
        first = baseline_of(detector, corpus)
        threshold, corpus = first.threshold, corpus.without_test()
        corpus.fit_on_validation = True
    baseline = TfidfLinear(
        ignore_words=hidden, threshold=threshold or (0.5 if corpus.rows("val").empty else None)
    )
    key = [
        fnd.__version__,
        corpus.record()["fingerprint"],
        corpus.fit_on_validation,
        refit,
        _identity(baseline),
    ]
    name = f"{blake2b(json.dumps(key).encode(), digest_size=16).hexdigest()}.ckpt"
    with suppress(FndError, OSError):
        return TfidfLinear.load_from_checkpoint(cache_dir("baselines") / name)

    with quiet(), isolate_rng():
        torch.manual_seed(0)
        inner_trainer(torch.device("cpu"), max_epochs=1).fit(baseline, datamodule=corpus.without_test())
    if refit:
        baseline.calibration = first.calibration
    with suppress(OSError, RuntimeError):  # a full or read-only cache costs only time
        baseline.save(cache_dir("baselines") / name)
        for old in sorted(cache_dir("baselines").iterdir(), key=lambda path: -path.stat().st_mtime)[KEPT:]:
            old.unlink()
    return baseline


def _identity(detector: Detector) -> str:
    return json.dumps([type(detector).__name__, detector.hparams], sort_keys=True, default=str)
