"""Self-contained HTML pages, in which users' text stays text."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_FRAME = Path(__file__).with_name("page.html")


def render_page(template: Path, **context: object) -> str:
    """Fill a Jinja template, which extends "page.html" and may include the files beside it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _FRAME.parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    return environment.get_template(template.name).render(context)


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def thumbnail(pixels: NDArray[np.uint8], side: int = 160) -> str:
    """A data URI of the picture, with its long side at most `side`."""
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
