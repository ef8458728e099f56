"""`leaflab review [NEW_PHOTOS]`: confirm, correct and give labels on a page."""

import argparse
import importlib.util
import secrets
import threading
import webbrowser
from pathlib import Path
from typing import Any

from leaflab.commands.audit import assigned
from leaflab.core.errors import LeaflabError
from leaflab.core.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "photos",
        metavar="NEW_PHOTOS",
        nargs="*",
        type=Path,
        help="folders or zips to review beside the project's photos",
    )
    add_label_arguments(parser)
    parser.add_argument(
        "--unlabelled", action="store_true", help="the new photos' folders are not classes"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", metavar="TABLE", help="a CSV or Excel table of their labels")
    about = "how to read their labels, such as labels.sheet=2024"
    parser.add_argument("-S", dest="settings", action="append", metavar="NAME=VALUE", help=about)


def label_changes(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings of `labels` that were typed. A file may also lie among the photos."""
    changes: dict[str, Any] = assigned(arguments.settings or [], ["labels"]).get("labels") or {}
    if not isinstance(changes, dict):
        raise LeaflabError("-S takes labels.NAME=VALUE, such as labels.sheet=2024")
    if arguments.labels:
        changes["file"] = arguments.labels
    for name in ("file", "names", "masks"):
        if changes.get(name) and (path := Path(str(changes[name])).expanduser()).exists():
            changes[name] = str(path.resolve())
    return changes


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("timm") is None:
        raise LeaflabError("the review needs timm: install leaflab's `train` extra")
    import uvicorn

    from leaflab.app.access import listen
    from leaflab.review.gather import gather
    from leaflab.review.server import create_app
    from leaflab.sources.rollback import TableHistory

    listener = listen("127.0.0.1", arguments.port, f"--port {arguments.port}")
    changes = label_changes(arguments)
    folders = [folder.expanduser().resolve() for folder in arguments.photos]
    if (changes.keys() - {"corrections"} or arguments.unlabelled) and not folders:
        raise LeaflabError("--labels, --unlabelled and -S are about NEW_PHOTOS, so name a folder")
    review = gather(Workspace.current(), folders, changes, arguments.unlabelled)
    TableHistory(review.table.file, review.table.cache).keep_what_was_lost()

    secret = secrets.token_urlsafe(16)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{secret}/"
    print(f"Each decision is saved at once in {review.table.file}.")
    print(f"Review at {address} (Ctrl+C stops)", flush=True)
    if not arguments.no_browser:  # in a thread, since a terminal's browser would block the server
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    app = create_app(review, secret)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
