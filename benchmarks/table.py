"""Keep the finished runs of configs/compare/results.yaml, and write their tables into the docs.

python -m benchmarks.table runs/results/runs.csv --hardware cpu
"""

import re
from argparse import ArgumentParser

import pandas as pd
import yaml

from benchmarks.common import RESULTS

ROOT = RESULTS.parents[1]
PAGES, RUNS = (ROOT / "docs/results.md", ROOT / "docs/performance.md"), RESULTS / "table.csv"
RUN = ["corpus", "detector", "search", "seed"]
KEPT = [
    *RUN,
    "hardware",
    "seconds",
    "peak_mb",
    "peak_gpu_mb",
    "parameters",
    "data_fingerprint",
    "val/accuracy",
]
KEPT += [f"test/{name}" for name in ("n", "accuracy", "macro_f1", "auc", "ece", "unleaked_accuracy")]
# In per cent. HNN's paper gives a range over its corpora.
CLAIMS = {
    "weibo21": {"CNNBiLSTM": "78.99", "CNNBiLSTM + IHOA": "88.18", "BERT": "85.43", "RoBERTa": "86.37"},
    "politifact": {
        "CNNBiLSTM": "80.11",
        "CNNBiLSTM + IHOA": "90.13",
        "CNNBiLSTM from MiniLM + IHOA": "90.13",
        "BERT": "88.25",
        "RoBERTa": "91.02",
        "HNN": "93.15 to 96.87",
    },
}


def read():
    runs = pd.read_csv(RUNS)
    order = list(yaml.safe_load((ROOT / "configs/compare/results.yaml").read_text())["detectors"])
    runs = runs.sort_values("detector", key=lambda names: names.map(order.index), kind="stable")
    return runs.assign(name=runs["detector"] + (" + " + runs["search"]).replace(" + none", ""))


def score(runs, metric="accuracy"):
    values = 100 * runs[f"test/{metric}"]
    return "" if runs.empty else f"{values.mean():.1f}" + (f" ± {values.std():.1f}" if len(runs) > 1 else "")


def cost(runs):
    where = "/".join(sorted(set(runs["hardware"]))).upper()
    return [where, f"{runs['seconds'].median():,.0f}", f"{runs['peak_mb'].max() / 1024:.1f}"]


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def side_by_side(runs, corpus):
    rows = []
    for name, own in runs[runs["corpus"] == corpus].groupby("name", sort=False):
        grouped = runs[(runs["corpus"] == f"{corpus}_grouped") & (runs["name"] == name)]
        splits = f"{len(own)}, {len(grouped)}"
        rows.append([name, score(own), score(grouped), CLAIMS[corpus].get(name, ""), splits, *cost(own)])
    rows.sort(key=lambda row: -float(row[1].split()[0]))
    return markdown(["Detector", "`random`", "`grouped`", "Claim", "Splits", "On", "Seconds", "GiB"], rows)


def official(runs):
    rows = [
        [name, score(own, "macro_f1"), score(own), score(own, "unleaked_accuracy"), str(len(own))]
        for name, own in runs[runs["corpus"] == "weibo21_official"].groupby("name", sort=False)
    ]
    rows.sort(key=lambda row: -float(row[1].split()[0]))
    return markdown(["Detector", "Macro-F1", "Accuracy", "Accuracy, unleaked rows", "Seeds"], rows)


def others(runs):
    names = {"isot": "ISOT", "liar": "LIAR", "gossipcop": "GossipCop", "buzzfeed": "BuzzFeed"}
    titles = {
        f"{name}{end}": f"{title}{shown}"
        for name, title in names.items()
        for end, shown in (("", ""), ("_grouped", ", `grouped`"))
    }
    runs = runs[runs["corpus"].isin(titles)]
    detectors = list(runs["name"].unique())
    rows = [
        [title, *(score(runs[(runs["corpus"] == corpus) & (runs["name"] == name)]) for name in detectors)]
        for corpus, title in titles.items()
    ]
    return markdown(["Corpus", *detectors], rows)


def calibration(runs):
    splits = {"weibo21": "`random`", "weibo21_grouped": "`grouped`", "weibo21_official": "`official`"}
    means = runs.pivot_table("test/ece", "name", "corpus")[list(splits)].dropna()
    return markdown(
        ["Detector", *splits.values()], [[name, *map("{:.3f}".format, row)] for name, row in means.iterrows()]
    )


def rewritten(page):
    """The page, with each table that follows a `<!-- table: NAME -->` made anew."""
    runs = read()
    tables = {name: side_by_side(runs, name) for name in CLAIMS}
    tables |= {"official": official(runs), "others": others(runs), "calibration": calibration(runs)}
    return re.sub(
        r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*", lambda at: f"{at[1]}{tables[at[2]]}\n", page.read_text()
    )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help="runs.csv files. Their runs replace the same ones.")
    parser.add_argument("--hardware", choices=("cpu", "gpu"), default="cpu")
    options = parser.parse_args()
    new = [
        pd.read_csv(path).query("state == 'done'").assign(hardware=options.hardware) for path in options.runs
    ]
    kept = [pd.read_csv(RUNS)] if RUNS.exists() else []
    runs = pd.concat(kept + new).drop_duplicates(RUN, keep="last").sort_values(RUN)
    runs.reindex(columns=KEPT).to_csv(RUNS, index=False, float_format="%.10g")
    for page in PAGES:
        page.write_text(rewritten(page))


if __name__ == "__main__":
    main()
