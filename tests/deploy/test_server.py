import gc
import io
import json
import os
import re
import shlex
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("fastapi")
import httpx

import fnd
from fnd.cli import main
from fnd.deploy import Exported
from fnd.deploy.server import admission, listening
from fnd.deploy.server.app import create_app
from fnd.errors import FndError
from fnd.evaluation.explain import explain
from fnd.features import WithNumbers
from fnd.models import BERT, CNN
from tests.models.pretrained.tiny import save_encoder

SECRET = "a private sentence"


@contextmanager
def serving(detector, batch_size=64, max_requests=256):
    """A client of a real server in another thread."""
    server = listening.server_of(create_app(detector, "runs/mine/best.ckpt", batch_size, max_requests))
    with listening.reserved("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as thread:
        listener.listen()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.submit(server.run, [listener])
        try:
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")


def ask(client, *texts, **more):
    return client.post("/predict", json={"texts": texts, **more})


def p_fakes(response):
    return [each["p_fake"] for each in response.json()["predictions"]]


def begin(client, body, length=None):
    """A connection on which a request has been sent, or its start."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    head = b"POST /predict HTTP/1.1\r\nHost: fnd\r\nContent-Length: %d\r\n\r\n" % (length or len(body))
    connection.sendall(head + body)
    return connection


@pytest.fixture(scope="module")
def client(checkpoint):
    with serving(fnd.load(checkpoint)) as client:
        yield client


@pytest.fixture
def detector(checkpoint):
    return fnd.load(checkpoint)


@pytest.fixture
def watched(detector):
    """Records its batches. It stalls on the text "wait" until `go` is set, and fails on the secret."""
    judge, detector.batches, go = detector.judge, [], Event()

    def watch(rows):
        detector.batches.append(texts := rows["text"].tolist())
        assert "wait" not in texts or go.wait(60)
        if SECRET in texts:
            raise RuntimeError(SECRET)
        return judge(rows).assign(**{"p_fake": np.nan} if "nan" in texts else {})

    detector.judge, detector.go = watch, lambda: go.set()
    yield detector
    go.set()


def test_command_python_http_and_onnx_agree(client, detector, checkpoint, news, tmp_path, capsys):
    texts = [*news["text"][:5], "", "Неизвестные слова", "今晚有强降雨，请大家转发！", " ".join(news["text"])]
    titles = [*news["text"][5:10], *[""] * 4]
    expected = detector.judge(texts, titles)
    assert set(expected["warning"]) == {"", "empty", "unknown_words", "truncated"}

    answers = ask(client, *texts, titles=[title or None for title in titles]).json()["predictions"]
    assert [each["warning"] for each in answers] == [warning or None for warning in expected["warning"]]
    flags = [f"--text={text}" for text in texts] + [f"--title={title}" for title in titles]
    assert main(["predict", f"--ckpt_path={checkpoint}", *flags]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["export", f"--ckpt_path={checkpoint}", f"--output={tmp_path}/a.onnx"]) == 0
    for table in (pd.DataFrame(answers), printed, Exported(tmp_path / "a.onnx").judge(texts, titles)):
        np.testing.assert_allclose(table["p_fake"], expected["p_fake"], atol=1e-5)
        assert table["prediction"].tolist() == expected["prediction"].tolist()


def test_64_clients_each_get_their_own_answers(client, detector, news):
    requests = [news["text"][at : at + at % 4].tolist() for at in range(63)] + [news["text"].tolist() * 2]
    with ThreadPoolExecutor(64) as clients:
        answers = list(clients.map(lambda texts: p_fakes(ask(client, *texts)), requests))
    assert list(map(len, answers)) == list(map(len, requests))
    np.testing.assert_allclose(np.concatenate(answers), detector.predict(np.concatenate(requests)), atol=1e-5)


def test_health_and_openapi(client):
    assert client.get("/health").json() == {
        **{"status": "ok", "checkpoint": "runs/mine/best.ckpt", "detector": "CNNBiLSTM"},
        **{"threshold": 0.4, "calibrated": True, "columns": []},
    }
    paths = client.get("/openapi.json").json()["paths"]
    assert list(paths) == ["/predict", "/explain", "/health"]
    for path in ("/predict", "/explain"):
        (example,) = paths[path]["post"]["requestBody"]["content"]["application/json"]["schema"]["examples"]
        assert client.post(path, json=example).status_code == 200


def test_the_manuals_request_as_curl_or_a_windows_file_sends_it(client):
    page = (Path(__file__).parents[2] / "docs" / "serve.md").read_text()
    body = shlex.split(re.search("curl .*", page)[0])[-1]
    shown = json.loads(re.search("```json(.*?)```", page, re.DOTALL)[1])["predictions"]
    for encoding in ("utf-8", "utf-8-sig"):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        answers = client.post("/predict", content=body.encode(encoding), headers=form).json()["predictions"]
        assert [(*each, each["warning"]) for each in answers] == [(*each, each["warning"]) for each in shown]


BAD = {
    "nothing": (b"", 400, "not JSON"),
    "cut short": (b'{"texts": ["SECRET"', 400, "line 1 column"),
    "latin-1": (b'{"texts": ["SECRET caf\xe9"]}', 400, "UTF-8"),
    "first surrogate": (rb'{"texts": ["SECRET \ud83d"]}', 400, "lone surrogate"),
    "second surrogate": (rb'{"texts": ["SECRET \ude42 "]}', 400, "lone surrogate"),
    "deep": (b"[" * 100_000, 400, "recursion"),
    "a list": (b'["SECRET"]', 422, "JSON object"),
    "no texts": (b"{}", 422, "texts: Field required"),
    "a string": (b'{"texts": "SECRET"}', 422, "texts: Input should be a valid (array|list)"),
    "a number": (b'{"texts": ["SECRET", 7]}', 422, r"texts\[1\]: .* string"),
    "a null": (b'{"texts": [null]}', 422, r"texts\[0\]: .* string"),
    "a title's type": (b'{"texts": ["SECRET"], "titles": [NaN]}', 422, r"titles\[0\]: .* string"),
    "titles": (b'{"texts": ["SECRET"], "titles": []}', 422, "1 texts but 0 titles"),
    "a typo": (b'{"text": "SECRET"}', 422, "Unknown field 'text'.*'texts'"),
    "a text as a key": (b'{"SECRET": 1}', 422, "Unknown field"),
    "images": (b'{"texts": ["SECRET"], "images": ["a.png"]}', 422, "Unknown field 'images'"),
    "an image column": (b'{"texts": ["SECRET"], "columns": {"image": ["a.png"]}}', 422, "no `columns`"),
    "many texts": (b'{"texts": [%s"SECRET"]}' % (b'"",' * 10_000), 413, "10000 items"),
    "many values": (b'{"texts": [%s"SECRET"]}' % (b"[]," * 10**6), 413, "commas and brackets"),
    "a long text": (b'{"texts": ["SECRET%s"]}' % (b" " * 10**6), 413, r"texts\[0\]: .* 1000000 characters"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_request_is_told_its_cause_but_not_its_text(client, case):
    body, status, cause = BAD[case]
    response = client.post("/predict", content=body.replace(b"SECRET", SECRET.encode()))
    assert response.status_code == status and re.search(cause, response.json()["detail"])
    assert SECRET not in response.text


def test_no_json_makes_the_server_fail(client):
    cells = st.none() | st.floats() | st.text(st.characters(exclude_categories=()))
    values = cells | st.lists(cells, max_size=2) | st.dictionaries(st.text(), cells, max_size=1)

    @given(st.fixed_dictionaries({"texts": values}, optional={"titles": values, "columns": values}))
    def answered(body):
        assert client.post("/predict", content=json.dumps(body)).status_code in (200, 400, 422)

    answered()


def test_bodies_that_are_too_large_too_slow_or_compressed(client, monkeypatch):
    with begin(client, b"", length=10**10) as announced:
        assert b" 413 " in announced.recv(100)
    with pytest.raises(HTTPError, match="413"):  # it sends all before it reads, and asks for a close
        build_opener(ProxyHandler({})).open(f"{client.base_url}/predict", b" " * 2**25)
    chunked = client.post("/predict", content=iter([b" " * 2**20] * 17))
    assert chunked.status_code == 413 and "16 MiB" in chunked.text
    assert client.post("/predict", content=iter([b'{"texts":', b'["a"]}'])).status_code == 200
    assert client.post("/predict", content=b"x", headers={"Content-Encoding": "gzip"}).status_code == 415
    assert client.post("/explain", json={"text": "a" * 50_001}).status_code == 413

    monkeypatch.setattr(admission, "MAX_HELD", 100)
    assert [ask(client, "a" * size).status_code for size in (101, 60, 60)] == [503, 200, 200]
    monkeypatch.setattr(admission, "BODY_SECONDS", 0.01)
    with begin(client, b"{", length=2) as slow:
        assert b" 408 " in slow.recv(100)


def test_overload_is_refused_and_a_failure_stays_with_its_request(watched, caplog, capfd):
    with serving(watched, max_requests=4) as client, ThreadPoolExecutor(5) as clients:
        first = clients.submit(ask, client, "wait")
        until(lambda: ["wait"] in watched.batches)
        with ExitStack() as connections:
            bodies = [json.dumps({"texts": [text]}).encode() for text in (SECRET, "the council", "nan")]
            waiting = [connections.enter_context(begin(client, body)) for body in bodies]
            refused = until(lambda: (probe := client.post("/predict")).status_code == 503 and probe)
            assert refused.headers["Retry-After"] == "1"
            assert client.get(f"/health?text={SECRET}").status_code == 200
            watched.go()
            assert [each.recv(12)[-3:] for each in waiting] == [b"500", b"200", b"500"]
        assert first.result().status_code == ask(client, "again").status_code == 200
        assert [SECRET, "the council", "nan"] in watched.batches
        assert "private" not in ask(client, SECRET).text
    assert "failed with RuntimeError" in caplog.text
    assert "private" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize("leaves", [False, True])
def test_a_long_request_takes_turns_and_ends_with_its_client(watched, leaves):
    with (
        serving(watched, batch_size=2) as client,
        begin(client, b'{"texts": ["wait", "a", "b", "c"]}') as long,
    ):
        until(lambda: ["wait", "a"] in watched.batches)
        if leaves:
            long.close()
        with begin(client, b'{"texts": ["short"]}') as short:
            client.get("/health")  # by its answer, the server has seen all of the above
            watched.go()
            assert b" 200 " in short.recv(100)
        ask(client, "last")
    assert watched.batches[2:] == [["short"], *[["b", "c"]] * (not leaves), ["last"]]


def test_the_batches_of_a_long_request_grow_while_they_are_quick(watched, monkeypatch):
    monkeypatch.setattr("fnd.deploy.server.app.QUICK_SECONDS", 1e9)
    texts = [f"text {number}" for number in range(12)]
    with serving(watched, batch_size=2) as client:
        assert len(client.post("/predict", json={"texts": texts}).json()["predictions"]) == 12
    assert watched.batches[1:] == [texts[:2], texts[2:10], texts[10:]]


def test_predictions_go_on_during_an_explanation(detector, monkeypatch):
    started, go = Event(), Event()

    def slowly(own, *asked):
        with own.network.register_forward_hook(lambda *call: call[2] + 9):
            started.set()
            go.wait(60)
        return explain(own, *asked)

    monkeypatch.setattr("fnd.deploy.server.judging.explain", slowly)
    text, expected = "The council  met.", detector.predict(["The council  met."])
    with serving(detector) as client, ThreadPoolExecutor(1) as other:
        first = other.submit(client.post, "/explain", json={"text": text})
        assert started.wait(60)
        second, predicted = client.post("/explain", json={"text": text}), ask(client, text)
        go.set()
        assert second.status_code == 503 and p_fakes(predicted) == pytest.approx(expected, abs=1e-5)
        assert first.result().json()["p_fake"] == pytest.approx(expected[0], abs=1e-5)
        assert "".join(piece for piece, _ in first.result().json()["pieces"]) == text


def test_a_transformer_in_int8_is_served_and_explained(untrained, news, tmp_path):
    untrained(BERT(backbone=save_encoder(tmp_path / "bert", news["text"]))).save(tmp_path / "a.ckpt")
    detector = fnd.load(tmp_path / "a.ckpt", int8=True)
    expected = pytest.approx(detector.predict(["The council met."])[0], abs=1e-4)
    with serving(detector) as client:
        assert p_fakes(ask(client, "The council met."))[0] == expected
        assert client.post("/explain", json={"text": "The council met."}).json()["p_fake"] == expected


def test_extra_columns_are_given_by_name_but_never_a_file(news):
    detector = CNN(embedding_size=4, word2vec_epochs=1)
    detector.extra_columns, featurizer = ["shares"], WithNumbers(detector.build_featurizer(), ["shares"])
    featurizer.fit(news.assign(title="", shares=news.index), 0)
    detector.featurizer, detector.network = featurizer, ByNumber()
    expected = detector.predict(pd.DataFrame({"text": "a", "shares": [3, 900, None]}))
    with serving(detector) as client:
        assert p_fakes(ask(client, *"aaa", columns={"shares": [3, "900", None]})) == pytest.approx(expected)
        assert len(set(expected)) == 3
        for columns in (
            {},
            {"shares": []},
            {"shares": [[1]]},
            {"shares": ["many"]},
            {"shares": [1], "image": [""]},
        ):
            refused = ask(client, "a", columns=columns)
            assert refused.status_code == 422 and "'shares'" in refused.text
        assert client.post("/explain", json={"text": "a"}).status_code == 422
    detector.extra_columns = ["Image Path"]
    with pytest.raises(FndError, match="opens no file"):
        create_app(detector, "", 1, 1)


class ByNumber(torch.nn.Module):
    def forward(self, inputs):
        return inputs[1]


def test_a_taken_or_impossible_port(checkpoint, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, cause in {taken.getsockname()[1]: "is taken", 70_000: "0 to 65535"}.items():
            assert main(["serve", f"--ckpt_path={checkpoint}", f"--port={port}"]) == 2
            assert cause in capsys.readouterr().err


def test_the_command_listens_on_loopback_and_answers_before_it_stops(watched, monkeypatch, caplog):
    monkeypatch.setattr("fnd.runs.parsing.CheckpointParser.detector", lambda *_: watched)
    monkeypatch.setattr(gc, "freeze", lambda: None)

    def closed(address):
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    def use_and_stop():
        port = int(until(lambda: re.search(r"http://127\.0\.0\.1:(\d+)/", caplog.text))[1])
        try:
            assert len(watched.batches) == 1  # the warm-up
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                connection = begin(client, b'{"texts": ["wait"]}')
            until(lambda: ["wait"] in watched.batches)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)
        with connection:
            until(lambda: closed(("127.0.0.1", port)))
            watched.go()
            return connection.recv(12)

    with ThreadPoolExecutor(1) as other:
        answer = other.submit(use_and_stop)
        assert main(["serve", "--ckpt_path=best.ckpt", "--port=0"]) == 0
        assert answer.result() == b"HTTP/1.1 200"


def test_the_pages_in_a_browser(client, detector, browser):
    page, fetched, faults = browser.new_page(viewport={"width": 380, "height": 800}), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto(str(client.base_url))
    assert "no fact check" in page.inner_text("header")

    def judge(text):
        page.fill("#text", text)
        page.click("button")
        page.wait_for_selector("button:enabled")

    text = "The council said <b>the</b> <img src=x> budget.\n今晚有强降雨，请大家转发！"
    page.fill("#title", "The budget")
    judge(text)
    expected = detector.judge([text], ["The budget"]).iloc[0]
    assert page.inner_text("#verdict") == f"Reads like {expected['prediction']} news"
    assert page.inner_text("#score") == f"{expected['p_fake']:.1%}"
    assert page.text_content("#marked") == f"The budget\n{text}"
    assert page.locator("#marked mark").count() == page.locator("#marked *").count() > 0
    page.fill("#title", "")
    judge("Неизвестные слова")
    assert page.inner_text("#verdict") == "Cannot be judged" and page.is_hidden("#marked")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not faults

    judge("the " * 13_000)
    assert "beginning" in page.inner_text("#warning") and "not marked" in page.inner_text("#status")
    page.click("footer a")
    assert "POST /predict" in page.inner_text("main") and "unknown_words" in page.inner_text("main")
    assert all(url.startswith(str(client.base_url)) for url in fetched)
