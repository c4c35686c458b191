"""Default settings on Weibo21 thinned to 2% fake: python -m benchmarks.rare_fakes"""

import pandas as pd
from lightning.pytorch import seed_everything

from benchmarks.common import bare_trainer, corpus, publish
from fnd.data import Files
from fnd.models import CNNBiLSTM, TfidfLinear
from fnd.runs import score_test_split

if __name__ == "__main__":
    real, fake = (rows for _, rows in corpus("weibo21").table.groupby("label"))
    thinned = pd.concat([real, fake.sample(len(real) // 49, random_state=0)])
    data, results = Files(thinned[["text", "label"]], fake_label=1), []
    for kind in (TfidfLinear, CNNBiLSTM):
        seed_everything(0, verbose=False)
        bare_trainer(max_epochs=10).fit(detector := kind(), datamodule=data)
        scores = score_test_split(detector, data)
        results.append(
            {"detector": kind.__name__} | {key: scores[key] for key in ("n", "tp", "fn", "fp", "auc")}
        )
    publish("rare_fakes", results)
