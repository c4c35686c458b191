"""The server's socket, and its life from the first request to a signal."""

import errno
import gc
import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fnd.errors import FndError

log = logging.getLogger(__name__)

GRACE_SECONDS = 25  # Kubernetes kills a process 30 seconds after SIGTERM


@contextmanager
def reserved(host: str, port: int) -> Iterator[socket.socket]:
    """A bound socket that does not listen yet, so that a taken port shows before a slow start."""
    with _explained(host, port):
        if not 0 <= port < 2**16:
            raise OSError(errno.EINVAL, "ports run from 0 to 65535")
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    with socket.socket(family, kind, protocol) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with _explained(host, port):
            listener.bind(address)
        yield listener


def server_of(app: Any) -> Any:
    import uvicorn

    # An access log would show whatever a client puts in the address, a text too.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=GRACE_SECONDS
    )
    return uvicorn.Server(config)


def run(app: Any, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl+C, after which the requests in progress are still answered."""
    server, (host, port, *_) = server_of(app), listener.getsockname()
    gc.freeze()  # or each full collection would walk all that torch and Lightning hold, while clients wait
    # uvicorn raises the signal again once it has stopped, which by default would kill the process.
    previous = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    try:
        with _explained(host, port):
            listener.listen()
        if not ipaddress.ip_address(host).is_loopback:
            log.warning("Anyone who can reach %s can use this server: it has no password and no TLS.", host)
        log.info("Serving at http://%s:%d/ (Ctrl+C stops it).", f"[{host}]" if ":" in host else host, port)
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise FndError(f"Port {port} is taken. Choose another --port, or 0 for any free one.") from error
        raise FndError(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from error
