"""Receiving a photo: onto disk, up to a limit, and only while the sender keeps sending."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

import anyio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

MAX_UPLOAD_BYTES = 50_000_000
STALL_SECONDS = 20
_SLOWEST_BYTES_A_SECOND = 4_000  # or a byte now and then would hold its place for ever
_IN_MEMORY_BYTES = 1_000_000
_MOST_FORM_FIELDS, _MOST_FIELD_BYTES = 100, 20_000  # text fields stay in memory
_DRAIN_SECONDS = 10
_TOO_LARGE = f"the upload is larger than {MAX_UPLOAD_BYTES // 10**6} MB"


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[BinaryIO]:
    """The request's body, or the one file of a form, as a temporary file without a name."""
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    async with (_form_file if is_form else _body_file)(request) as upload:
        yield upload.file


@asynccontextmanager
async def _body_file(request: Request) -> AsyncIterator[UploadFile]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        upload = UploadFile(cast(BinaryIO, file))
        async for chunk in _chunks(request):
            await upload.write(chunk)
        yield upload


@asynccontextmanager
async def _form_file(request: Request) -> AsyncIterator[UploadFile]:
    parser = MultiPartParser(
        request.headers,
        _chunks(request),
        max_files=1,
        max_fields=_MOST_FORM_FIELDS,
        max_part_size=_MOST_FIELD_BYTES,
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form can't be read: {error}") from None
    try:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        if not files:
            raise HTTPException(400, "the form holds no file")
        yield files[0]
    finally:
        await form.close()


async def _chunks(request: Request) -> AsyncGenerator[bytes]:
    """Counted as they come, since a chunked upload states no length."""
    stream, size, start = request.stream(), 0, anyio.current_time()
    while True:
        behind = anyio.current_time() - start - size / _SLOWEST_BYTES_A_SECOND
        try:
            with anyio.fail_after(STALL_SECONDS - max(0, behind)):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the upload was cut off") from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > MAX_UPLOAD_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        yield chunk


class EarlyRefusal(JSONResponse):
    """Sent at once, before the upload has ended.

    The rest is then discarded: many clients read only after they have sent everything, and
    closing on them would show a broken connection in place of the reason.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.raw_headers, (b"connection", b"close")]
        await send({"type": "http.response.start", "status": self.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with anyio.move_on_after(_DRAIN_SECONDS):
            while (await receive()).get("more_body"):
                pass
        await send({"type": "http.response.body"})
