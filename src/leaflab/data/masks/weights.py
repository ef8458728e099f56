"""Which weights cut out the leaves."""

from pathlib import Path
from typing import Any

from leaflab.data.records import Record

LOCATION = "u2net"  # the key of the weights' file in data/locations.json


class MaskWeights(Record):
    """The one row of data/mask-weights.jsonl, which is empty where no network is needed."""

    network: str
    digest: str


def read_state_dict(file: Path) -> dict[str, Any]:
    import torch

    with file.open("rb") as content:
        try:
            return dict(torch.load(content, map_location="cpu", weights_only=True))
        except Exception as error:  # unpickling a damaged file can raise nearly anything
            raise ValueError(f"{file.name} is cut off, damaged or holds no weights") from error
