"""The server: `POST /predict`, `GET /model` and the page."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from leaflab.app import uploads
from leaflab.app.access import check_token
from leaflab.app.answers import answer_for
from leaflab.app.assembly import (
    LINKED_PARTS,
    NO_ICON,
    OWN_FILES_ONLY,
    describe,
    page_html,
    page_parts,
)
from leaflab.app.uploads import MAX_UPLOAD_BYTES, EarlyRefusal, received
from leaflab.app.words import Words
from leaflab.core.pixels import UnreadablePhoto
from leaflab.core.threads import thread_count
from leaflab.inference.predictor import Predictor

_MOST_UPLOADS = 48  # at once; the others wait their turn
_MOST_ANSWERING = 4
_HEADERS = {
    "Cache-Control": "no-store",  # the next start may serve another model
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_server(predictor: Predictor, words: Words, token: str | None) -> uvicorn.Server:
    """With a `token`, other devices must show it."""
    app = _create_app(predictor, words, token)
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=_ImpatientProtocol,
            ws="none",
            log_level="warning",
            timeout_graceful_shutdown=5,
        )
    )


def _create_app(predictor: Predictor, words: Words, token: str | None) -> Starlette:
    description = describe(predictor, words) | {"max_upload_bytes": MAX_UPLOAD_BYTES}
    html = page_html({"model": description}, OWN_FILES_ONLY, NO_ICON + LINKED_PARTS)
    uploading = anyio.Semaphore(_MOST_UPLOADS)
    # Always the same few threads, since each keeps some of the memory that it has used.
    answering = ThreadPoolExecutor(min(thread_count(), _MOST_ANSWERING))

    async def predict(request: Request) -> Response:
        check_token(request, token)
        heat_map, details = (
            request.query_params.get(name, "").lower() in ("true", "1")
            for name in ("heat_map", "details")
        )
        async with uploading, received(request) as photo:
            answer = await asyncio.wrap_future(
                answering.submit(answer_for, predictor, photo, heat_map, details)
            )
        # With each answer, as the server may have been restarted under a page that is open.
        return JSONResponse(answer | {"model": description} if details else answer)

    async def model(request: Request) -> Response:
        check_token(request, token)
        return JSONResponse(description, headers=_HEADERS)

    async def page(request: Request) -> Response:
        check_token(request, token)
        return HTMLResponse(html, headers=_HEADERS)

    routes = [Route("/", page), Route("/model", model)]
    routes.append(Route("/predict", predict, methods=["POST"]))
    for name, text in page_parts().items():
        media_type = "text/css" if name.endswith(".css") else "text/javascript"
        routes.append(Route(f"/{name}", Response(text, 200, _HEADERS, media_type), methods=["GET"]))
    refusals = {HTTPException: _refuse, UnreadablePhoto: _refuse_photo}
    return Starlette(routes=routes, exception_handlers=refusals)


async def _refuse(request: Request, error: Any) -> Response:
    kind = EarlyRefusal if error.status_code in (401, 413) else JSONResponse
    return kind({"status": "error", "error": error.detail}, error.status_code, error.headers)


async def _refuse_photo(request: Request, error: Exception) -> Response:
    return await _refuse(request, HTTPException(422, str(error)))


class _ImpatientProtocol(H11Protocol):
    """uvicorn itself would wait for ever for a request's headers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._expect_request()
        super().on_response_complete()

    def _expect_request(self) -> None:
        def give_up(last_request: object) -> None:
            if self.cycle is last_request:
                self.transport.close()

        self.loop.call_later(uploads.STALL_SECONDS, give_up, self.cycle)
