"""The networks that exist. Imports no torch until one of them is opened."""

import importlib
import pkgutil
from types import ModuleType

from leaflab.core.errors import unknown_name
from leaflab.core.workspace import OWN_NETWORKS
from leaflab.models import networks


def network_names() -> list[str]:
    folders = [*networks.__path__, str(OWN_NETWORKS)]
    return sorted({module.name for module in pkgutil.iter_modules(folders)})


def check_network(network: str) -> None:
    if network not in network_names():
        raise unknown_name("network", network, network_names())


def open_network(network: str) -> ModuleType:
    check_network(network)
    if (own := str(OWN_NETWORKS.resolve())) not in networks.__path__:
        networks.__path__.insert(0, own)  # a project's file hides a built-in one of its name
    return importlib.import_module(f"{networks.__name__}.{network}")
