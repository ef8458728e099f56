"""The server: `POST /predict`, `GET /model` and the page."""

import base64
import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import anyio.to_thread
from PIL import Image
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leaflab.inference.heat_map import overlay
from leaflab.inference.predictor import Predictor
from leaflab.inference.threads import thread_count
from leaflab.serving.uploads import MAX_UPLOAD_BYTES, EarlyRefusal, read_upload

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
