"""Photos of soil, grass and foliage to paste leaves on."""

import csv
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Credit, PhotoFile
from leaflab.core.workspace import Workspace
from leaflab.sources.listing import digest_photos
from leaflab.sources.remote import Download, Source

_REPOSITORY = "ai-agriculture-circuits-and-systems/deep_weeds"
_REVISION = "cb85c5648d43b2645c423f81d81816a7cb4233f4"
# GitHub limits the rate of requests for single files, so its CDN copy is asked first.
_CDN = f"https://cdn.jsdelivr.net/gh/{_REPOSITORY}@{_REVISION}/data"
_GITHUB = f"https://raw.githubusercontent.com/{_REPOSITORY}/{_REVISION}/data"
_PINNED = Path(__file__).with_name("backgrounds.csv").read_text("utf-8").splitlines()
SOURCE = Source(
    "backgrounds",
    [
        Download(f"{_CDN}/{file}", file, sha256, spare_url=f"{_GITHUB}/{file}")
        for file, sha256 in csv.reader(_PINNED[1:])
    ],
    otherwise="Or give your own with composite.folder, or do without: composite.backgrounds=0.",
)
CREDIT = Credit(name="DeepWeeds (backgrounds)", licence="CC BY 4.0", authors="Olsen et al. 2019")


def list_backgrounds(folder: Path, workspace: Workspace) -> list[PhotoFile]:
    if not folder.is_dir():
        raise LeaflabError(f"composite.folder: there is no folder {folder}")
    digests, _ = digest_photos(folder, ["."], workspace)
    if not digests:
        raise LeaflabError(f"{folder} holds no photos to use as backgrounds")
    return [PhotoFile(source=SOURCE.name, path=path, digest=d) for path, d in digests.items()]
