"""The endpoints."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.requests import ClientDisconnect

from fnd import __version__
from fnd.deploy.server import judging
from fnd.deploy.server.admission import MAX_BODY, MIB, Gate, Refused
from fnd.deploy.server.batching import Batcher
from fnd.deploy.server.messages import Explanation, Health, OneText, Predictions, Question, Refusal, Texts
from fnd.evaluation.pages import render_page
from fnd.models import Detector

QUICK_SECONDS = 0.025  # a part judged so soon has spent much of that on what any call costs
REFUSALS = {
    400: "The body is not JSON in UTF-8.",
    413: f"The body is over {MAX_BODY // MIB} MiB, or a field is past its limit.",
    422: "A field is missing, unknown or of the wrong type.",
    503: "The server is busy. Try again after the seconds in the header Retry-After.",
}


def create_app(detector: Detector, checkpoint: str, batch_size: int, max_requests: int) -> FastAPI:
    """A warmed-up application."""
    columns = judging.columns_of(detector)
    explain_text, explaining = judging.explainer(detector), ThreadPoolExecutor(1, "fnd-explain")
    batcher = Batcher(partial(judging.verdicts, detector, columns), batch_size)
    batcher.thread.submit(judging.warm_up, detector, columns).result()
    predictions = Gate(max_requests, "The server has all the requests that it can take.")
    explanations = Gate(1, "Another text is being explained.")
    about = Health(
        status="ok",
        checkpoint=checkpoint.encode(errors="replace").decode(),
        detector=type(detector).__name__,
        threshold=detector.threshold,
        calibrated=detector.calibration.rows > 0,
        columns=columns,
    )
    app = FastAPI(
        title="fnd",
        version=__version__,
        summary="A score reflects a text's wording. It is no fact check.",
        docs_url=None,  # both of FastAPI's pages load their scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return Refused(request, error)

    @app.post("/predict", response_model=Predictions, **_taking(Texts))
    async def predict(request: Request) -> Response:
        """Judge texts."""
        async with predictions.admit(request) as body:
            rows, results, size = Texts.read(body).rows(columns), list[Any](), batch_size
            # A part at a time, so that a long request takes turns with the others.
            while len(results) < len(rows):
                if results and await request.is_disconnected():
                    raise ClientDisconnect
                started = time.perf_counter()
                results += await batcher.submit(rows[len(results) : len(results) + size])
                if time.perf_counter() - started < QUICK_SECONDS:
                    size *= 4
            return JSONResponse({"predictions": results})

    @app.post("/explain", **_taking(OneText))
    async def explain(request: Request) -> Explanation:
        """Weigh the words of one text. One such request runs at a time, beside the predictions."""
        async with explanations.admit(request) as body:
            asked = OneText.read(body)
            found = await asyncio.wrap_future(explaining.submit(explain_text, asked.text, asked.title))
            return Explanation.model_validate(found)

    @app.get("/health")
    async def health() -> Health:
        """Name the checkpoint that is being served."""
        return about

    pages = {
        "/": render_page("deploy/server/page.html", about=about),
        "/docs": render_page("deploy/server/docs.html", api=app.openapi()),
    }

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def page(request: Request) -> Response:
        return HTMLResponse(pages[request.scope["route"].path])

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return FileResponse(Path(__file__).with_name("page.js"), media_type="text/javascript")

    return app


def _taking(question: type[Question]) -> dict[str, Any]:
    """Document a body that the endpoint reads itself: FastAPI would read it all before any refusal."""
    body = {"required": True, "content": {"application/json": {"schema": question.model_json_schema()}}}
    refusals = {status: {"model": Refusal, "description": cause} for status, cause in REFUSALS.items()}
    return {"openapi_extra": {"requestBody": body}, "responses": refusals}
