"""Reading an uploaded photo, and refusing one."""

from collections.abc import AsyncGenerator

import anyio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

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
