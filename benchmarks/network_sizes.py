"""Parameters and multiply-adds of the models in params.yaml, with 10 classes at 224×224.

python benchmarks/network_sizes.py [MODEL ...]
"""

import argparse
from pathlib import Path

from leaflab.core.settings import read_params
from leaflab.models.blocks.do_conv import fold_do_convs
from leaflab.models.leafnet import count_macs, count_parameters
from leaflab.models.registry import build_model


def main() -> None:
    entries = read_params(Path(__file__).parents[1] / "params.yaml")["models"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=[n for n in entries if "network" in entries[n]]
    )
    for name in parser.parse_args().models:
        entry = entries[name]
        model = build_model(entry["network"], entry.get("options", {}), {"disease": 10})
        parameters, macs = count_parameters(fold_do_convs(model)), count_macs(model, 224, 224)
        print(f"{name:20} {parameters:>12,} parameters {macs / 1e6:>9,.1f} M multiply-adds")


if __name__ == "__main__":
    main()
