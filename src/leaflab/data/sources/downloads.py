"""One file from the web: retried, checked, and in place only once it is whole."""

from collections.abc import Callable
from pathlib import Path

from leaflab.errors import LeaflabError

RETRIES = 2
_TIMEOUT_SECONDS = (4, 60)  # to connect, and between two packets


class DownloadFailed(LeaflabError):
    """The message is the address and the cause."""


def download(
    url: str,
    target: Path,
    sha256: str | None = None,
    check: Callable[[Path], object] | None = None,
    progress: bool = True,
) -> None:
    """Fetch `url` unless `target` is there. `check` raises ValueError for a damaged file."""
    import pooch
    import requests

    # A server that compresses on the fly gives no length to hold the file against.
    http = pooch.HTTPDownloader(
        progress, 1 << 20, timeout=_TIMEOUT_SECONDS, headers={"Accept-Encoding": "identity"}
    )

    def checked(address: str, scratch: str, registry: pooch.Pooch) -> None:
        http(address, scratch, registry)
        if check:
            check(Path(scratch))

    pooch.get_logger().setLevel("WARNING")
    name = target.name
    registry = pooch.Pooch(target.parent, "", {name: sha256}, {name: url}, RETRIES)
    try:
        registry.fetch(name, downloader=checked)
    except requests.HTTPError as error:
        raise DownloadFailed(f"{url}: {str(error).partition(' for url')[0]}") from None
    except (requests.ConnectionError, requests.Timeout):
        raise DownloadFailed(f"{url}: no connection") from None
    except (requests.RequestException, ValueError):
        raise DownloadFailed(f"{url}: it arrived cut off or damaged") from None
