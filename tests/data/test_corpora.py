"""The published corpora: tiny copies in their real layouts, downloads from loopback, and the real files."""

import hashlib
import json
import pickle
import threading
import zipfile
from datetime import datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fnd import data
from fnd.data import DGM4, ISOT, LIAR, BuzzFeed, Fakeddit, Files, GossipCop, PolitiFact, Weibo21
from fnd.errors import FndError

CORPORA = [Weibo21, PolitiFact, GossipCop, BuzzFeed, ISOT, LIAR, DGM4, Fakeddit]
CONFIGS = Path(__file__).parents[2] / "configs" / "data"


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(corpus, *columns):
    return corpus.read()[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize("corpus", CORPORA)
def test_a_wrong_path_says_what_to_get(tmp_path, corpus):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FndError, match=f"{corpus.__name__} needs .*https://"):
            corpus(path).read()


@pytest.mark.parametrize("corpus", [BuzzFeed, DGM4, Fakeddit])
def test_without_an_address_the_path_is_needed(corpus):
    assert not corpus.downloads
    with pytest.raises(FndError, match=r"--data\.path.*https://"):
        corpus().read()


def old_pickle(texts, labels, domains):
    """A DataFrame as pandas 1.1 pickled it."""

    def value(item):
        return pickle.dumps(item, 3)[2:-1].replace(b"numpy._core", b"numpy.core")

    def index(names):
        kinds = b"cpandas.core.indexes.base\n_new_Index\ncpandas.core.indexes.base\nIndex\n"
        return kinds + value({"data": np.array(names, object)}) + b"\x86R"

    blocks = value([np.array([labels]), np.array([texts, domains], object)])
    state = b"(]" + blocks + b"](" + index(["label"]) + index(["content", "category"]) + b"e}t"
    manager = b"cpandas.core.internals.managers\nBlockManager\n)\x81" + state + b"b"
    return b"\x80\x03cpandas.core.frame\nDataFrame\n)\x81}" + value("_mgr") + manager + b"sb."


def test_weibo21_pickles(tmp_path):
    files = {
        f"data/{part}.pkl": old_pickle([part, "无"], [int(part == "val"), 1], ["科技", "无法确定"])
        for part in ("train", "val", "test")
    }
    corpus = Weibo21(save(tmp_path, files))
    assert read(corpus, "text", "label", "domain", "part") == [
        [part, int(part == "val"), "科技", part] for part in ("train", "val", "test")
    ]
    assert corpus.dropped == {"no domain": {"fake": 3, "real": 0}}


def test_a_pickle_runs_no_code(tmp_path):
    made = tmp_path / "made"
    foreign = b"cos\nmkdir\n(V" + str(made).encode() + b"\ntR."
    for content, cause in [
        (foreign, "os.mkdir"),
        (pickle.dumps([1]), "not the official"),
        (b"\x80\x03]", "not the official"),
    ]:
        with pytest.raises(FndError, match=cause):
            Weibo21(save(tmp_path, dict.fromkeys(["train.pkl", "val.pkl", "test.pkl"], content))).read()
    assert not made.exists()


def test_weibo21_release(tmp_path):
    post = '{{"id": "{0}", "content": "帖{0}", "label": {0}, "category": "军事", "piclists": []}}\n'.format
    save(tmp_path, {"fake_release_all.json": post(1) * 2, "real_release_all.json": post(0)})
    assert read(Weibo21(tmp_path), "text", "label") == [["帖1", 1], ["帖1", 1], ["帖0", 0]]


def test_crawled_articles(tmp_path):
    url = "https://web.archive.org/web/2018/http://www.Example.org:80/a"
    save(
        tmp_path,
        {
            "politifact/fake/politifact1/news content.json": {
                "title": "T",
                "text": "lie",
                "url": url,
                "publish_date": 1706659200.0,
            },
            "politifact/fake/politifact1/tweets/1.json": {"text": "a tweet"},
            "politifact/real/politifact2/news content.json": {"text": "fact", "publish_date": None},
        },
    )
    for path in (tmp_path, tmp_path / "politifact"):
        assert read(PolitiFact(path), "id", "title", "text", "label") == [
            ["politifact1", "T", "lie", 1],
            ["politifact2", "", "fact", 0],
        ]
    assert read(PolitiFact(tmp_path), "source", "date")[0] == ["example.org", datetime(2024, 1, 31)]


def test_another_sites_crawl_is_refused(tmp_path):
    save(tmp_path, {f"{name}/politifact1/news content.json": {"text": name} for name in ("fake", "real")})
    with pytest.raises(FndError, match="another corpus"):
        GossipCop(tmp_path).read()


def titles(site):
    row = "id,news_url,title,tweet_ids\n{},a.org/x,{},{}\n".format
    return {f"{site}_fake.csv": row(1, "lie", "1\t" * 100_000), f"{site}_real.csv": row(2, "fact", "")}


def test_title_lists(tmp_path):
    save(tmp_path / "dataset", titles("gossipcop"))
    assert read(GossipCop(tmp_path), "text", "label", "source") == [["lie", 1, "a.org"], ["fact", 0, "a.org"]]


def test_buzzfeed_in_both_forms(tmp_path):
    row = "id,title,text\n{}_1-Webpage,T,{}\n".format
    save(
        tmp_path / "a",
        {
            "BuzzFeed_fake_news_content.csv": row("Fake", "lie"),
            "BuzzFeed_real_news_content.csv": row("Real", "fact"),
        },
    )
    save(
        tmp_path / "b",
        {"FakeNewsContent/1.json": {"text": "lie"}, "RealNewsContent/1.json": {"text": "fact"}},
    )
    for name in "ab":
        assert read(BuzzFeed(tmp_path / name), "text", "label") == [["lie", 1], ["fact", 0]]


def test_the_copy_whose_fakes_are_real_is_refused(tmp_path):
    save(
        tmp_path,
        {
            f"PolitiFact_{name}_news_content.csv": "id,title,text\nReal_1-Webpage,T,a\n"
            for name in ("fake", "real")
        },
    )
    with pytest.raises(FndError, match="real articles twice"):
        PolitiFact(tmp_path).read()


ISOT_FILES = {
    "Fake.csv": "title,text,subject,date\nA,lie,News,19-Feb-18\n",
    "True.csv": 'title,text,subject,date\nB,fact,worldnews,"December 31, 2017 "\n',
}


def test_isot(tmp_path):
    assert read(ISOT(save(tmp_path, ISOT_FILES)), "text", "label", "date", "raw:subject") == [
        ["lie", 1, datetime(2018, 2, 19), "News"],
        ["fact", 0, datetime(2017, 12, 31), "worldnews"],
    ]
    with pytest.raises(FndError, match="column named 'title'"):
        ISOT(save(tmp_path, {"True.csv": "a,b\n1,2\n"})).read()


def test_liar(tmp_path):
    row = "1.json\t{}\t{}\ttaxes,jobs\tjo\t\t\tnone\t0\t0\t0\t0\t0\ta speech\n".format
    files = {
        "train.tsv": row("barely-true", '"Open') + row("half-true", 'shut"'),
        "valid.tsv": row("true", "c"),
        "test.tsv": row("pants-fire", "d"),
    }
    assert read(LIAR(save(tmp_path, files)), "text", "label", "part") == [
        ['"Open', 1, "train"],
        ['shut"', 0, "train"],
        ["c", 0, "val"],
        ["d", 1, "test"],
    ]
    with pytest.raises(FndError, match="unknown label 'full flop'"):
        LIAR(save(tmp_path, {"test.tsv": row("full-flop", "d")})).read()


def test_dgm4_keeps_face_fakes_that_reuse_the_caption(tmp_path):
    def records(start):
        kinds = {"orig": "origin/bbc/0001/{}.jpg", "face_swap": "manipulation/simswap/{}-1-simswap.jpg"}
        return [
            {"id": n, "text": f"caption{n}", "fake_cls": kind, "image": "DGM4/" + image.format(n)}
            for n in range(start, start + 30)
            for kind, image in kinds.items()
        ]

    save(tmp_path / "DGM4", {"metadata/train.json": records(0), "metadata/test.json": records(30)})
    for path in (tmp_path, tmp_path / "DGM4", tmp_path / "DGM4/metadata/train.json"):
        assert read(DGM4(path), "label", "group", "source", "part", "image")[:2] == [
            [0, "0", "bbc", "train", f"{tmp_path}/DGM4/origin/bbc/0001/0.jpg"],
            [1, "0", "bbc", "train", f"{tmp_path}/DGM4/manipulation/simswap/0-1-simswap.jpg"],
        ]
    assert len(DGM4(tmp_path, split="random").table) == 120


def test_fakeddit(tmp_path):
    table = "Unnamed: 0\tclean_title\tid\tlinked_submission_id\ttitle\t2_way_label\n"
    table += '0\tlie\t1e5\t007\t"A\nB"\t0\n1\tfact\t007\t\tC\t1\n'
    files = {
        f"multimodal_only_samples/multimodal_{name}.tsv": table
        for name in ("train", "validate", "test_public")
    }
    save(tmp_path, files | {"public_image_set/007.jpg": "", "own.tsv": table})
    assert read(Fakeddit(tmp_path), "part") == [[part] for part in ("train", "val", "test") for _ in "12"]
    for path in (tmp_path, tmp_path / "multimodal_only_samples", tmp_path / "own.tsv"):
        assert read(Fakeddit(path), "text", "label", "group", "image")[:2] == [
            ["lie", 1, "007", f"{tmp_path}/public_image_set/1e5.jpg"],
            ["fact", 0, "007", f"{tmp_path}/public_image_set/007.jpg"],
        ]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path/site` on loopback, and gives the `downloads` for the files in it."""
    monkeypatch.setenv("FND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = tmp_path / "site"
    site.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield lambda: {
            f"http://127.0.0.1:{http.server_port}/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
            for path in site.iterdir()
        }
        http.shutdown()


def test_a_download_shows_progress_and_is_kept(tmp_path, server, monkeypatch, capsys):
    with zipfile.ZipFile(tmp_path / "site/news.zip", "w") as archive:
        for name, content in ISOT_FILES.items():
            archive.writestr(f"News _dataset/{name}", content)
    monkeypatch.setattr(ISOT, "downloads", server())
    assert read(ISOT(), "text") == [["lie"], ["fact"]]
    assert "100%" in capsys.readouterr().err
    (tmp_path / "site/news.zip").unlink()
    assert read(ISOT(), "text") == [["lie"], ["fact"]]


def test_a_changed_or_missing_download_is_refused_and_not_kept(tmp_path, server, monkeypatch):
    site = save(tmp_path / "site", titles("politifact"))
    monkeypatch.setattr(PolitiFact, "downloads", server())
    save(site, {"politifact_real.csv": "title\nchanged\n"})
    with pytest.raises(FndError, match=r"politifact_real.csv \(its checksum.*`path`"):
        PolitiFact().read()
    assert not list((tmp_path / "cache").rglob("*real*"))
    (site / "politifact_real.csv").unlink()
    with pytest.raises(FndError, match="404"):
        PolitiFact().read()
    save(site, titles("politifact"))
    assert read(PolitiFact(), "text", "label") == [["lie", 1], ["fact", 0]]


PUBLISHED = {
    "weibo21": (4488, 4640),
    "politifact": (414, 565),
    "gossipcop": (5323, 16817),
    "buzzfeed": (91, 91),
    "isot": (4808, 4690),
    "liar": (5669, 7167),
    "dgm4": (30563, 15240),
    "fakeddit": (18008, 11981),
    "kaggle_fake_news": (60, 40),
    "spanish": (766, 777),
}


def from_config(name, root):
    config = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())["data"]
    settings = config["init_args"] | {"path": root / config["init_args"]["path"].removeprefix("data/")}
    return getattr(data, config["class_path"].removeprefix("fnd.data."))(**settings)


@pytest.mark.parametrize("name", [path.stem for path in sorted(CONFIGS.glob("*.yaml"))])
def test_every_config_builds_and_asks_for_its_files(tmp_path, name):
    with pytest.raises(FndError, match="no file or folder"):
        from_config(name, tmp_path).read()


@pytest.mark.parametrize("name", PUBLISHED)
def test_real_corpora_have_their_published_counts(corpora, name):
    labels = from_config(name, corpora).read()["label"]
    assert ((labels == 1).sum(), (labels == 0).sum()) == PUBLISHED[name]


def test_real_weibo21_is_what_pandas_unpickles(corpora):
    for url, checksum in Weibo21.downloads.items():
        assert hashlib.sha256((corpora / "weibo21" / Path(url).name).read_bytes()).hexdigest() == checksum
    official = pd.read_pickle(corpora / "weibo21/test.pkl").query("category != '无法确定'")
    rows = Weibo21(corpora / "weibo21").read().query("part == 'test'")
    assert (
        rows[["text", "label", "domain"]].to_numpy().tolist()
        == official[["content", "label", "category"]].to_numpy().tolist()
    )


@pytest.mark.parametrize(
    ("name", "cause"), [("buzzfeed_facebook", "no text column"), ("bs_detector", "needs real rows")]
)
def test_real_files_that_are_no_corpus(corpora, name, cause):
    with pytest.raises(FndError, match=cause):
        Files(corpora / name).read()
