"""One file over HTTP: continued where it broke off, and patient with a busy server."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from leaflab.core.errors import LeaflabError

if TYPE_CHECKING:
    from requests import Response, Session

HUGGING_FACE = "https://huggingface.co"
_TRIES = 3  # in a row that bring nothing new
_TIMEOUT_SECONDS = (4, 60)  # to connect, and between two packets
_LONGEST_WAIT_SECONDS = 600
_PASSING = (408, 429, 500, 502, 503, 504)


class DownloadFailed(LeaflabError):
    """The message is the address and the cause."""


def download(
    session: Session, url: str, target: Path, sha256: str | None = None, progress: bool = True
) -> None:
    """Fetch `url` unless `target` is there. What has arrived is kept for the next call."""
    import requests

    if url.startswith(HUGGING_FACE) and (endpoint := os.environ.get("HF_ENDPOINT")):
        url = endpoint.rstrip("/") + url.removeprefix(HUGGING_FACE)
    partial = target.with_name(f"{target.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and _fits(target, sha256):
        return
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while True:
        wait = float(failures + 1)
        try:
            _continue(session, url, partial, progress)
            if _fits(partial, sha256):
                partial.replace(target)
                return
            partial.write_bytes(b"")
            cause = "it arrived damaged, with the wrong checksum"
        except requests.exceptions.SSLError:
            raise DownloadFailed(
                f"{url}: the server's certificate is not trusted, or TLS failed. If your network "
                "inspects traffic, name its certificate in REQUESTS_CA_BUNDLE"
            ) from None
        except requests.HTTPError as error:
            cause = str(error).partition(" for url")[0]
            if error.response is None or error.response.status_code not in _PASSING:
                raise DownloadFailed(f"{url}: {cause}") from None
            if (wait := max(wait, _asked_wait(error.response))) > _LONGEST_WAIT_SECONDS:
                raise DownloadFailed(
                    f"{url}: {cause}; the server asks to come back in {wait / 60:.0f} minutes"
                ) from None
        except requests.exceptions.ProxyError:
            cause = "the proxy refused the connection; check HTTPS_PROXY"
        except requests.ConnectionError, requests.Timeout:
            cause = "no connection"
        except requests.RequestException:
            cause = "it arrived cut off"
        arrived = partial.stat().st_size
        failures, furthest = (0, arrived) if arrived > furthest else (failures + 1, furthest)
        if failures == _TRIES:
            raise DownloadFailed(f"{url}: {cause}")
        if wait > _TRIES:
            print(f"{url}: {cause}; waiting {wait:.0f} s, as the server asks", flush=True)
        time.sleep(wait)


def _continue(session: Session, url: str, partial: Path, progress: bool) -> None:
    """Add what `partial` lacks, or fill it anew where the server sends only whole files."""
    from tqdm import tqdm

    have = partial.stat().st_size
    # A server that compresses on the fly gives no length to hold the file against.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if have and response.status_code == 416:  # nothing lies beyond what has arrived
            return
        response.raise_for_status()
        have *= response.status_code == 206
        length = response.headers.get("Content-Length", "")
        total = have + int(length) if length.isdecimal() else None
        shown = {"unit": "B", "unit_scale": True, "disable": not progress, "delay": 1}
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(desc=url.rpartition("/")[2][-30:], initial=have, total=total, **shown) as bar,
        ):
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))


def _asked_wait(response: Response) -> float:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _fits(file: Path, sha256: str | None) -> bool:
    with file.open("rb") as content:
        return sha256 is None or hashlib.file_digest(content, "sha256").hexdigest() == sha256
