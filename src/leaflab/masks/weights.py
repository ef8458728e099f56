"""Where U²-Net's weights come from."""

import os
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.masks.stage import read_state_dict
from leaflab.sources.remote import Download, Locator, Source

_REVISION = "995dcaa1c1d20c8fc684aa899ca910770f9f436f"
_ADDRESS = f"https://raw.githubusercontent.com/nadermx/backgroundremover/{_REVISION}/models"
_PARTS = {"u2netp": ["u2netp.pth"], "u2net": ["u2aa", "u2ab", "u2ac", "u2ad"]}


def weights_source(network: str) -> Source:
    file = f"{network}.pth"
    return Source(
        "u2net",
        [Download(f"{_ADDRESS}/{part}", file) for part in _PARTS[network]],
        holds=[file],
        check=lambda folder: read_state_dict(folder / file),  # no checksum is published
        otherwise=f"Or name the file in {network.upper()}_PATH, or do without: "
        "composite.backgrounds=0.",
    )


def weights_file(network: str, locator: Locator) -> Path:
    """backgroundremover's own variable comes first, then the mirror or the download."""
    variable = f"{network.upper()}_PATH"
    if not os.environ.get(variable):
        return locator.folder(weights_source(network)) / f"{network}.pth"
    file = locator.workspace.resolve(os.environ[variable])
    if not file.is_file():
        raise LeaflabError(f"{variable}: there is no file {file}")
    return file
