"""The server: `POST /predict`, `GET /model` and the page."""

import base64
import io
from collections.abc import AsyncGenerator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from PIL import Image
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from leaflab.core.threads import thread_count
from leaflab.inference.heat_map import overlay
from leaflab.inference.predictor import Predictor

RUNNERS_UP = 3
PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(predictor: Predictor) -> Starlette:
    decoding = anyio.CapacityLimiter(thread_count())

    async def predict(request: Request) -> Response:
        photo = await read_upload(request)
        heat_map = request.query_params.get("heat_map", "").lower() in ("true", "1")
        answer = await anyio.to_thread.run_sync(
            _answer, predictor, photo, heat_map, limiter=decoding
        )
        return JSONResponse(answer, 422 if answer["status"] == "error" else 200)

    async def model(request: Request) -> Response:
        return JSONResponse({**asdict(predictor.info), "max_upload_bytes": MAX_UPLOAD_BYTES})

    routes = [Route("/predict", predict, methods=["POST"]), Route("/model", model)]
    for path, (name, media_type) in PAGE_FILES.items():
        content = (Path(__file__).parent / "page" / name).read_bytes()
        routes.append(
            Route(path, Response(content, 200, PAGE_HEADERS, media_type), methods=["GET"])
        )
    return Starlette(routes=routes, exception_handlers={HTTPException: _refuse})


def _answer(predictor: Predictor, photo: bytes, heat_map: bool) -> dict[str, Any]:
    prediction = predictor.predict(photo, heat_map)
    if prediction.error:
        return {"status": "error", "error": prediction.error}
    answer = prediction.to_row(predictor.info)
    del answer["path"], answer["error"]
    chances = prediction.probabilities["disease"]
    answer["runners_up"] = [
        {"disease": predictor.info.classes[index], "confidence": float(chances[index])}
        for index in (-chances).argsort(kind="stable")[1 : 1 + RUNNERS_UP]
    ]
    if prediction.pixels is not None and prediction.heat_map is not None:
        # The photo goes back too: few browsers can show a HEIC or TIFF file themselves.
        answer["photo"] = _data_uri(Image.fromarray(prediction.pixels))
        answer["heat_map"] = _data_uri(overlay(prediction.pixels, prediction.heat_map))
    return answer


def _data_uri(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.thumbnail((1024, 1024))
    image.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


async def _refuse(request: Request, error: Any) -> Response:
    kind = EarlyRefusal if error.status_code == 413 else JSONResponse
    return kind({"status": "error", "error": error.detail}, error.status_code, error.headers)


MAX_UPLOAD_BYTES = 50_000_000
TOO_LARGE = f"the upload is larger than {MAX_UPLOAD_BYTES // 10**6} MB"
DRAIN_SECONDS = 10


async def read_upload(request: Request) -> bytes:
    """The photo is the request's body, or the one file of a form."""
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise HTTPException(413, TOO_LARGE)
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return await _read_form(request)
        return b"".join([chunk async for chunk in _limited_body(request)])
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut off") from None


async def _limited_body(request: Request) -> AsyncGenerator[bytes, None]:
    """A chunked upload states no length."""
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > MAX_UPLOAD_BYTES:
            raise HTTPException(413, TOO_LARGE)
        yield chunk


async def _read_form(request: Request) -> bytes:
    try:
        form = await MultiPartParser(request.headers, _limited_body(request), max_files=1).parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form can't be read: {error}") from None
    try:
        for _, value in form.multi_items():
            if isinstance(value, UploadFile):
                return await value.read()
        raise HTTPException(400, "the form holds no file")
    finally:
        await form.close()


class EarlyRefusal(JSONResponse):
    """Sent at once, before the upload has ended.

    The rest is then discarded: many clients read only after they have sent everything, and
    closing on them would show a broken connection in place of the reason.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.raw_headers, (b"connection", b"close")]
        await send({"type": "http.response.start", "status": self.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with anyio.move_on_after(DRAIN_SECONDS):
            while (await receive()).get("more_body"):
                pass
        await send({"type": "http.response.body"})
