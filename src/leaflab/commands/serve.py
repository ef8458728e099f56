"""`leaflab serve MODEL`"""

import argparse
import socket

import uvicorn

from leaflab.app.server import create_app
from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.core.errors import LeaflabError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 lets in every device on your network"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")


def run(arguments: argparse.Namespace) -> None:
    app = create_app(open_model(arguments.model))
    host, port = arguments.host, arguments.port
    try:
        listener = socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise LeaflabError(f"can't listen on --host {host} --port {port}: {error}") from None
    # Otherwise each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving on http://{host}:{listener.getsockname()[1]} (Ctrl+C stops)", flush=True)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
