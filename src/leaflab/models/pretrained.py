"""Where pretrained weights come from: a mirror, this machine's cache, or their publisher."""

import re
import shutil
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import torch.hub

from leaflab.core.errors import LeaflabError
from leaflab.core.files import atomic_path
from leaflab.models.names import open_network

MIRROR_FOLDER = "weights"
SECONDS_TO_ANSWER = 10


@dataclass(frozen=True)
class HubWeights:
    repository: str
    file: str

    @property
    def url(self) -> str:
        return huggingface_hub.hf_hub_url(self.repository, self.file)

    @property
    def mirror_name(self) -> str:
        return self.repository.rpartition("/")[2] + Path(self.file).suffix

    def fetch(self) -> Path:
        cached = huggingface_hub.try_to_load_from_cache(self.repository, self.file)
        if isinstance(cached, str):
            return Path(cached)
        # Asking once fails at once without a network, where the download would keep retrying.
        huggingface_hub.get_hf_file_metadata(self.url, timeout=SECONDS_TO_ANSWER)
        return Path(huggingface_hub.hf_hub_download(self.repository, self.file))


@dataclass(frozen=True)
class UrlWeights:
    url: str

    @property
    def mirror_name(self) -> str:
        return self.url.rpartition("/")[2]

    def fetch(self) -> Path:
        cached = Path(torch.hub.get_dir(), "checkpoints", self.mirror_name)
        if not cached.exists():
            # torch's download has no time limit of its own.
            urllib.request.urlopen(self.url, timeout=SECONDS_TO_ANSWER).close()
            digest = re.search(torch.hub.HASH_REGEX, self.mirror_name)
            with atomic_path(cached) as scratch:
                torch.hub.download_url_to_file(self.url, str(scratch), digest and digest[1])
        return cached


Weights = HubWeights | UrlWeights


def find_weights(weights: Weights, mirror: Path | None) -> Path:
    if mirror and (mirrored := mirror / MIRROR_FOLDER / weights.mirror_name).exists():
        return mirrored
    try:
        return weights.fetch()
    except Exception as error:  # the hub's client raises its HTTP library's own classes
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise LeaflabError(
            f"can't get pretrained weights ({reason}); download {weights.url} to "
            f"{Path(mirror or '<mirror>', MIRROR_FOLDER, weights.mirror_name)}, "
            "or start from scratch with `pretrained: false` in the recipe"
        ) from error


def pretrained_file(network: str, options: Mapping[str, Any], mirror: Path | None) -> Path | None:
    """None for a network that has no pretrained weights."""
    weights = _weights_of(network, options)
    return find_weights(weights, mirror) if weights else None


def gather_weights(network: str, options: Mapping[str, Any], mirror_folder: Path) -> Path | None:
    """Put the network's pretrained weights, if it has any, where `mirror` finds them."""
    if (weights := _weights_of(network, options)) is None:
        return None
    target = mirror_folder / MIRROR_FOLDER / weights.mirror_name
    if not target.exists():
        with atomic_path(target) as scratch:
            shutil.copyfile(find_weights(weights, mirror_folder), scratch)
    return target


def _weights_of(network: str, options: Mapping[str, Any]) -> Weights | None:
    family = open_network(network)
    return family.weights(family.Options.parse(options, f"options of {network}"))
