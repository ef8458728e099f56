"""Leaves of other crops, which never train the network, but show export what to decline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.core.names import some
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.records import PhotoFile, in_turns
from leaflab.core.workspace import Workspace
from leaflab.sources import plantdoc, plantvillage
from leaflab.sources.listing import Listing, digest_files

SOURCE = "other crops"
FEWEST, MOST = 20, 400
_LAB_SHARE = 0.3  # lab photos of one class are much alike


def own_other_crops(folder: Path, listing: Listing, workspace: Workspace) -> list[PhotoFile]:
    if not folder.is_dir():
        raise LeaflabError(f"other_crops: there is no folder {folder}")
    found = _sample(SOURCE, folder, ["."], MOST, workspace)
    labelled = {photo.digest for photo in listing.photos}
    if both := [photo.path for photo in found if photo.digest in labelled]:
        raise LeaflabError(
            f"other_crops holds photos that are also among your own: {some(both, 3)}; "
            "keep it apart from the folder in `photos`"
        )
    if len(found) < FEWEST:
        raise LeaflabError(f"other_crops: {folder} holds {len(found)} photos, and needs {FEWEST}")
    return found


def built_in_other_crops(crop: str, listing: Listing, workspace: Workspace) -> list[PhotoFile]:
    """From the downloads that a PlantVillage crop came with. `crop` starts its classes' names."""
    names = plantdoc.IN_PLANTVILLAGE
    lab = listing.locations[plantvillage.SOURCE.name] / plantvillage.PHOTOS
    classes = sorted(path.name for path in lab.glob("*___*/") if not path.name.startswith(crop))
    folders: Mapping[str, Sequence[str]] = {
        plantvillage.SOURCE.name: [f"{plantvillage.PHOTOS}/{name}" for name in classes],
        plantdoc.SOURCE.name: [f"train/{n}" for n in names if not names[n].startswith(crop)],
    }
    found = []
    for source, share in zip(folders, (_LAB_SHARE, 1 - _LAB_SHARE), strict=True):
        if root := listing.locations.get(source):
            present = [folder for folder in folders[source] if (root / folder).is_dir()]
            found += _sample(source, root, present, round(share * MOST), workspace)
    labelled = {photo.digest for photo in listing.photos}  # PlantDoc files some under two crops
    return [photo for photo in found if photo.digest not in labelled]


def _sample(
    source: str, root: Path, folders: Sequence[str], limit: int, workspace: Workspace
) -> list[PhotoFile]:
    """As many from each folder, in an order that keeps neighbouring frames apart."""
    by_folder = defaultdict(list)
    for folder in folders:
        for name in sorted(walk_files(root / folder), key=lambda name: name[::-1]):
            if (path := PurePosixPath(folder, name)).suffix.lower() in PHOTO_SUFFIXES:
                by_folder[path.parent].append(str(path))
    digests, _ = digest_files(root, in_turns(by_folder.values(), limit), workspace)
    return [PhotoFile(source=source, path=path, digest=digest) for path, digest in digests.items()]
