"""Which requests the server takes on, and how one fails without a word of its text in the log."""

import asyncio
import logging
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from fnd.errors import FndError

log = logging.getLogger(__name__)

MIB = 2**20
MAX_BODY, MAX_HELD = 16 * MIB, 256 * MIB
BODY_SECONDS, LINGER_SECONDS = 60, 5


class Gate:
    """Bounds the requests in progress, and the bytes of their bodies together.

    Args:
        places: How many there may be at once.
        busy: What one more is told.
    """

    def __init__(self, places: int, busy: str) -> None:
        self.places, self.busy, self.inside, self.held = places, busy, 0, 0

    @asynccontextmanager
    async def admit(self, request: Request) -> AsyncIterator[bytes]:
        """Give the body, and hold the request's place until the block ends."""
        if self.inside >= self.places:
            raise self._overloaded()
        self.inside += 1
        body = bytearray()
        try:
            await self._read(request, body)
            yield bytes(body)
        except HTTPException:
            raise
        except ClientDisconnect:
            raise HTTPException(400, "The client has gone.") from None
        except FndError as error:
            raise HTTPException(422, str(error)) from None
        except Exception as error:  # its message may quote the text, so only its kind and place are told
            kind, place = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            log.error("A request failed with %s:\n%s", kind, place.rstrip())
            raise HTTPException(500, f"The detector failed on this request with {kind}.") from None
        finally:
            self.inside -= 1
            self.held -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "The body is compressed. Send plain JSON.")
        _require_small(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    _require_small(len(body) + len(chunk))
                    if self.held + len(chunk) > MAX_HELD:
                        raise self._overloaded()
                    body += chunk
                    self.held += len(chunk)
        except TimeoutError:
            raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None

    def _overloaded(self) -> HTTPException:
        return HTTPException(503, f"{self.busy} Try again shortly.", {"Retry-After": "1"})


class Refused(JSONResponse):
    """Is sent at once, and then reads past the rest of the body. A client that is still sending when its
    connection closes, as urllib is, would see a reset in place of the cause."""

    def __init__(self, request: Request, error: HTTPException) -> None:
        super().__init__({"detail": error.detail}, error.status_code, error.headers)
        self.request = request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(RuntimeError, ClientDisconnect, TimeoutError):  # the first, if all of it has been read
            async with asyncio.timeout(LINGER_SECONDS):
                async for _ in self.request.stream():
                    pass
        await send({"type": "http.response.body"})


def _require_small(size: int) -> None:
    if size > MAX_BODY:
        raise HTTPException(413, f"The body is over {MAX_BODY // MIB} MiB. Send fewer texts at a time.")
