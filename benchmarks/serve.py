"""`fnd serve` with and without batching, under 64 clients that each send one Weibo21 post at a time.

    python -m benchmarks.serve [--ckpt_path RUN/best.ckpt]

Without a checkpoint it first trains a CNN-BiLSTM for one epoch. Every answer is compared with Python's.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import fnd
from benchmarks.common import bare_trainer, corpus, publish
from fnd.models import CNNBiLSTM

SETTINGS = [("batched", 64, 64), ("unbatched", 1, 64), ("batched", 64, 1)]  # name, batch size, clients


@contextmanager
def serving(checkpoint, batch_size):
    flags = [f"--ckpt_path={checkpoint}", "--port=0", f"--batch_size={batch_size}"]
    with subprocess.Popen([sys.executable, "-m", "fnd", "serve", *flags], stderr=subprocess.PIPE) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(rb":(\d+)/", line)))
            yield psutil.Process(server.pid), int(port)
        finally:
            server.terminate()


async def client(port, pending, answers):
    """Bare HTTP on one kept connection: a client library would cost more than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for row, body in pending:
        start = time.perf_counter()
        writer.write(
            b"POST /predict HTTP/1.1\r\nHost: fnd\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
        if "predictions" in answer:
            answers[row] = answer["predictions"][0]["p_fake"], time.perf_counter() - start
    writer.close()


async def measure(server, port, clients, texts, expected):
    pending = enumerate([json.dumps({"texts": [text]}).encode() for text in texts])
    answers = np.full((len(texts), 2), np.nan)
    before = np.array([time.perf_counter(), sum(server.cpu_times()[:2]), time.process_time()])
    await asyncio.gather(*(client(port, pending, answers) for _ in range(clients)))
    wall, cpu, own = [time.perf_counter(), sum(server.cpu_times()[:2]), time.process_time()] - before
    p_fake, waits = answers.T
    return {
        "requests": len(texts),
        "lost": np.isnan(p_fake).sum(),
        "wrong": (abs(p_fake - expected) > 1e-4).sum(),
        "requests_per_s": round(len(texts) / wall),
        "server_cpu_ms": round(1000 * cpu / len(texts), 2),
        "client_cpu_ms": round(1000 * own / len(texts), 2),
        "median_ms": round(1000 * np.nanmedian(waits), 1),
        "p99_ms": round(1000 * np.nanquantile(waits, 0.99), 1),
    }


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--ckpt_path")
    parser.add_argument("--requests", type=int, default=4000)
    options, data = parser.parse_args(), corpus("weibo21")
    data.setup("fit")
    texts = data.rows("train")["text"].tolist()[: options.requests]
    with TemporaryDirectory() as scratch:
        checkpoint = options.ckpt_path or Path(scratch, "cnn_bilstm.ckpt")
        if not options.ckpt_path:
            bare_trainer(max_epochs=1).fit(detector := CNNBiLSTM(), datamodule=data)
            detector.save(checkpoint)
        expected, rows = fnd.load(checkpoint).predict(texts), []
        for name, batch_size, clients in SETTINGS:
            count = len(texts) if clients > 1 else len(texts) // 10
            with serving(checkpoint, batch_size) as (server, port):
                measured = asyncio.run(measure(server, port, clients, texts[:count], expected[:count]))
            rows.append({"server": name, "clients": clients} | measured)
    publish("serve", rows)


if __name__ == "__main__":
    main()
