"""The networks that exist. Imports no torch until one of them is opened."""

import importlib
import pkgutil
from types import ModuleType

from leaflab.core.errors import unknown_name
from leaflab.models import networks


def network_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(networks.__path__))


def check_network(network: str) -> None:
    if network not in network_names():
        raise unknown_name("network", network, network_names())


def open_network(network: str) -> ModuleType:
    check_network(network)
    return importlib.import_module(f"{networks.__name__}.{network}")
