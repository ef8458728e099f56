"""The review page's server. It reads photos, and writes nothing but the table of corrections."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from leaflab.core.errors import LeaflabError
from leaflab.core.names import display_names, tidy
from leaflab.core.pixels import load_photo
from leaflab.core.records import Record
from leaflab.review.decisions import DecidedElsewhere, Decision, DecisionTable
from leaflab.review.features import Features
from leaflab.review.queues import Photo, rank, spellings
from leaflab.sources.corrections import Correction

PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
SHORT_SIDES = {"small": 256, "large": 2048}
MOST_BYTES = 10_000  # of one decision
LONGEST_NAME = 100


class Change(Record):
    digest: str
    before: Decision
    after: Decision


@dataclass
class Review:
    photos: Mapping[str, Photo]  # by digest
    features: Mapping[str, Features]
    grades: Sequence[str]
    table: DecisionTable

    def __post_init__(self) -> None:
        self._own_classes = list(dict.fromkeys(photo.label for photo in self.photos.values()))
        self.rank()

    def rank(self) -> None:
        self.queues = rank(list(self.photos.values()), self.features, self.table.read())

    def decisions(self) -> dict[str, Any]:
        decided = self.table.read()
        usual = self._spellings(decided)
        classes = sorted(set(usual.values()))
        shown = display_names(classes)
        found = {digest: Decision.of(row) for digest, row in decided.items()}
        return {
            "classes": classes,
            "names": [[name, shown[usual[name]]] for name in usual],
            "decisions": {digest: d.model_dump() for digest, d in found.items() if d != Decision()},
        }

    def state(self) -> dict[str, Any]:
        return self.decisions() | {
            "table": self.table.file.name,
            "grades": self.grades,
            "photos": {
                digest: {"path": p.path, "label": p.label, "grade": p.grade}
                for digest, p in self.photos.items()
            },
            "queues": {name: list(map(vars, cards)) for name, cards in self.queues.items()},
        }

    def decide(self, change: Change) -> None:
        photo, after = self.photos.get(change.digest), change.after
        if photo is None:
            raise HTTPException(404, "there is no such photo")
        disease = tidy(after.disease)
        if len(disease) > LONGEST_NAME or any(letter < " " for letter in disease):
            raise HTTPException(400, f"a class has a name of at most {LONGEST_NAME} letters")
        if after.severity not in ("", change.before.severity, *self.grades):
            raise HTTPException(400, f"there is no grade '{after.severity}'")
        disease = self._spellings(self.table.read(), disease).get(disease, "")
        row = Correction(
            photo.path, disease, after.severity, after.exclude, photo.label, photo.digest
        )
        self.table.save(row, change.before)

    def _spellings(self, decided: Mapping[str, Correction], *more: str) -> dict[str, str]:
        given = (
            row.disease_over(self.photos[d].label) for d, row in decided.items() if d in self.photos
        )
        return spellings([*self._own_classes, *filter(None, given), *more])


def create_app(review: Review, secret: str) -> Starlette:
    """Every address starts with `secret`, which other sites and other users don't know."""

    async def state(request: Request) -> Response:
        return JSONResponse(review.state())

    async def decisions(request: Request) -> Response:
        return JSONResponse(review.decisions())

    async def decide(request: Request) -> Response:
        _need_own_page(request)
        review.decide(Change.model_validate_json(await request.body()))
        return JSONResponse(review.decisions())

    async def rank_again(request: Request) -> Response:
        _need_own_page(request)
        review.rank()
        return JSONResponse(review.state())

    def picture(request: Request) -> Response:
        photo = review.photos.get(request.path_params["digest"])
        side = SHORT_SIDES.get(request.path_params["size"])
        if not (photo and side):
            raise HTTPException(404, "there is no such photo")
        jpeg = io.BytesIO()  # few browsers can show a HEIC or TIFF file themselves
        Image.fromarray(load_photo(photo.file, side)).save(jpeg, "JPEG", quality=90)
        return Response(jpeg.getvalue(), 200, {"Cache-Control": "max-age=86400"}, "image/jpeg")

    routes = [
        Route("/state", state),
        Route("/decisions", decisions),
        Route("/decide", decide, methods=["POST"]),
        Route("/rank", rank_again, methods=["POST"]),
        Route("/{size}/{digest}", picture),
    ]
    for path, (name, media_type) in PAGE_FILES.items():
        content = (Path(__file__).parent / "page" / name).read_bytes()
        routes.append(
            Route(path, Response(content, 200, PAGE_HEADERS, media_type), methods=["GET"])
        )
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
        exception_handlers=dict.fromkeys(
            (HTTPException, LeaflabError, OSError, ValidationError), _refuse
        ),
    )


def _need_own_page(request: Request) -> None:
    if request.headers.get("origin") != f"http://{request.headers['host']}":
        raise HTTPException(403, "only the review page may do this")
    if int(request.headers.get("content-length", MOST_BYTES)) >= MOST_BYTES:
        raise HTTPException(413, "that is too long for a decision")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, ValidationError):
        return JSONResponse({"error": "that is no decision"}, 400)
    return JSONResponse({"error": str(error)}, 409 if isinstance(error, DecidedElsewhere) else 500)
