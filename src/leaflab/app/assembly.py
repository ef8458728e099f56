"""The one page of `leaflab app` and `leaflab serve`, and what it is told about a model."""

import json
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from leaflab.app.words import Words
from leaflab.core import lesions
from leaflab.core.files import digest_of
from leaflab.core.names import display_names
from leaflab.inference.predictor import Predictor

_FOLDER = Path(__file__).with_name("page")
_TEMPLATE, WORKER = "index.html", "offline.js"

LINKED_PARTS = (
    '<link rel="stylesheet" href="page.css"><script type="module" src="main.js"></script>'
)
NO_ICON = '<link rel="icon" href="data:,">'
# The browser itself sees to it that the page talks to no other host.
OWN_FILES_ONLY = (
    "default-src 'self' data: blob:; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'"
)
# The page takes these numbers from here, so that each is written once.
LESION_RULE = {
    name: getattr(lesions, name)
    for name in (
        *("LEAST_LEAF", "LEAST_LESION", "MOST_CONTACT", "MOST_ON_HEALTHY"),
        *("SHARE_SPREAD", "SHARE_FLOOR", "LEAST_EVIDENCE"),
        *("FULL_FRAME", "LEAST_BESIDE_LARGEST"),
    )
}


def describe(predictor: Predictor, words: Words) -> dict[str, Any]:
    return predictor.info.to_json() | {
        "id": digest_of(predictor.file.read_bytes())[:12],
        "failed_gates": predictor.failed_gates,
        "names": display_names(predictor.info.classes),
        "words": words,
        "lesion_rule": LESION_RULE if predictor.info.lesions else None,
    }


def read_part(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


def page_parts() -> dict[str, str]:
    """The style sheet and the scripts, by name."""
    files = sorted([*_FOLDER.glob("*.css"), *_FOLDER.glob("*.js")])
    return {file.name: read_part(file.name) for file in files if file.name != WORKER}


def page_html(setup: Mapping[str, Any], policy: str, head: str) -> str:
    """`setup` has the `model`, and its `files` if the page is to run it itself."""
    content = json.dumps(setup).replace("<", "\\u003c")  # a class's name must not end the element
    return Template(read_part(_TEMPLATE)).substitute(
        head=f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<script type="application/json" id="setup">{content}</script>{head}'
    )
