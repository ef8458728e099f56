"""The app that needs no server: a folder to publish, or one HTML file to send."""

import base64
import gzip
import hashlib
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from leaflab.app import runtime
from leaflab.app.assembly import (
    LINKED_PARTS,
    NO_ICON,
    OWN_FILES_ONLY,
    WORKER,
    page_html,
    page_parts,
    read_part,
)
from leaflab.core.files import digest_of, own_output, write_bytes

_GREEN, _PAPER = "#1f632b", "#f5f6f1"
_ICON_SIDES = (192, 512)
_INSTALLABLE = (
    '<link rel="manifest" href="manifest.json"><link rel="icon" href="icon-192.png">'
    '<link rel="apple-touch-icon" href="icon-192.png">'
    f'<meta name="theme-color" content="{_GREEN}">'
)
_NO_NETWORK = (
    "default-src data: blob:; script-src 'unsafe-inline' data: 'wasm-unsafe-eval'; "
    "style-src 'unsafe-inline'; object-src 'none'"
)
_NAMED_BY_CONTENT = re.compile(r"(library|loader|binary|model)-[0-9a-f]{12}\.(js|wasm|onnx)")


def _engine(model: bytes, files: Mapping[str, bytes]) -> dict[str, tuple[str, bytes]]:
    """Each file that runs the model, with a suffix: some hosts give .mjs the wrong type."""
    return {
        "library": ("js", files[runtime.LIBRARY]),
        "loader": ("js", files[runtime.LOADER]),
        "binary": ("wasm", files[runtime.BINARY]),
        "model": ("onnx", model),
    }


def write_folder(
    folder: Path, model: bytes, description: Mapping[str, Any], runtime_files: Mapping[str, bytes]
) -> int:
    """Returns the app's size. Whatever else the folder holds, such as a host's settings, stays."""
    names, large = {}, {}
    for role, (suffix, content) in _engine(model, runtime_files).items():
        names[role] = f"{role}-{digest_of(content)[:12]}.{suffix}"
        large[names[role]] = content
    setup = {"model": description, "files": names, "installable": True}
    texts = page_parts() | {
        "manifest.json": _manifest(description["crop"] or description["dataset"]),
        "index.html": page_html(setup, OWN_FILES_ONLY, _INSTALLABLE + LINKED_PARTS),
    }
    small = {f"icon-{side}.png": _icon(side) for side in _ICON_SIDES}
    small |= {name: text.encode() for name, text in texts.items()}
    # In this order, a phone that visits meanwhile never hears of a file that is not there yet.
    files = large | small | {WORKER: _worker(small, large).encode()}

    earlier = [file for file in folder.glob("*-*.*") if _NAMED_BY_CONTENT.fullmatch(file.name)]
    with own_output(*(folder / name for name in files), *earlier):
        for name, content in files.items():
            write_bytes(folder / name, content)
        for file in earlier:
            if file.name not in files:
                file.unlink()
    return sum(map(len, files.values()))


def write_single_file(
    target: Path, model: bytes, description: Mapping[str, Any], runtime_files: Mapping[str, bytes]
) -> int:
    """Returns its size. The large parts are compressed, to fit into a mail."""
    files = {
        role: _script(content) if suffix == "js" else _packed(content)
        for role, (suffix, content) in _engine(model, runtime_files).items()
    }
    parts = page_parts()
    style = parts.pop("page.css")
    # A script without an address can't name its neighbours by a relative one.
    scripts = {
        name: _script(text.replace('from "./', 'from "').encode()) for name, text in parts.items()
    }
    head = (
        f"{NO_ICON}<style>{style}</style>"
        f'<script type="importmap">{json.dumps({"imports": scripts})}</script>'
        '<script type="module">import "main.js";</script>'
    )
    content = page_html({"model": description, "files": files}, _NO_NETWORK, head).encode()
    with own_output(target):
        write_bytes(target, content)
    return len(content)


def _script(content: bytes) -> str:
    return f"data:text/javascript;base64,{base64.b64encode(content).decode()}"


def _packed(content: bytes) -> str:
    packed = gzip.compress(content, 6, mtime=0)
    return f"data:application/gzip;base64,{base64.b64encode(packed).decode()}"


def _worker(small: Mapping[str, bytes], large: Mapping[str, bytes]) -> str:
    """Any change to the app changes this text, which is how a browser learns of an update."""
    constants = {
        "VERSION": digest_of(b"".join(small.values())),
        "PAGE": ["./" if name == "index.html" else name for name in small],
        "LARGE": {
            name: f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"
            for name, content in large.items()
        },
    }
    lines = [f"const {name} = {json.dumps(value)};" for name, value in constants.items()]
    return "\n".join([*lines, read_part(WORKER)])


def _manifest(subject: str) -> str:
    icons = [
        {"src": f"icon-{side}.png", "sizes": f"{side}x{side}", "purpose": "any maskable"}
        for side in _ICON_SIDES
    ]
    return json.dumps(
        {
            "name": f"leaflab {subject}",
            "short_name": subject,
            "start_url": "./",
            "display": "standalone",
            "background_color": _PAPER,
            "theme_color": _GREEN,
            "icons": icons,
        }
    )


def _icon(side: int) -> bytes:
    """A leaf, well inside the circle that some phones cut out."""
    image = Image.new("RGB", (1000, 1000), _GREEN)
    pen = ImageDraw.Draw(image)
    pen.chord((270, 270, 1190, 1190), 180, 270, _PAPER)
    pen.chord((-190, -190, 730, 730), 0, 90, _PAPER)
    pen.line((250, 750, 500, 500), _PAPER, 26)
    pen.line((340, 660, 620, 380), _GREEN, 18)
    file = io.BytesIO()
    image.resize((side, side), Image.Resampling.LANCZOS).save(file, "PNG")
    return file.getvalue()
