"""`leaflab serve MODEL`"""

import argparse
import io
import os
import secrets
import sys
from pathlib import Path
from urllib.parse import quote

import segno
from PIL import Image

from leaflab.app.access import listen, own_addresses
from leaflab.app.server import create_server
from leaflab.app.words import WORDS_HELP, read_words
from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.core.pixels import DECODING_MEMORY

_DECODING_BYTES = 400_000_000  # for all photos together: a PNG of about 90 megapixels
_BLOCK_BYTES = 2**27  # in blocks this large, a photo's memory goes back to the system after use


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 lets in phones that scan the printed code"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    parser.add_argument("--words", type=Path, metavar="TABLE", help=WORDS_HELP)


def run(arguments: argparse.Namespace) -> None:
    predictor = open_model(arguments.model)
    words = read_words(arguments.words, predictor.info)
    typed = f"--host {arguments.host} --port {arguments.port}"
    listener = listen(arguments.host, arguments.port, typed)
    host, port = listener.getsockname()
    local = host.startswith("127.")
    token = None if local else os.environ.get("LEAFLAB_TOKEN") or secrets.token_urlsafe(12)
    DECODING_MEMORY.limit_to(_DECODING_BYTES)
    Image.core.set_block_size(_BLOCK_BYTES)
    server = create_server(predictor, words, token)
    print(greeting(host, port, token), flush=True)
    server.run([listener])


def greeting(host: str, port: int, token: str | None) -> str:
    everywhere = host == "0.0.0.0"
    lines = [f"Serving on http://{'127.0.0.1' if everywhere else host}:{port} (Ctrl+C stops)"]
    if token is None:
        return lines[0]
    addresses = own_addresses() if everywhere else [host]
    links = [f"http://{address}:{port}/?token={quote(token, safe='')}" for address in addresses]
    if not links:
        return f"{lines[0]}\nThis computer is on no network that a phone could join."
    code = io.StringIO()
    segno.make_qr(links[0]).terminal(code, compact=True)
    lines += ["On a phone in the same network, scan this code or open the link:"]
    # White on black in any terminal, since not every phone reads a code that is inverted.
    colours = "\x1b[97;40m{}\x1b[0m" if sys.stdout.isatty() else "{}"
    lines += [*map(colours.format, code.getvalue().splitlines()), links[0]]
    lines += [f"On another of this computer's networks: {link}" for link in links[1:]]
    return "\n".join(lines)
