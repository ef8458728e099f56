"""The MODEL argument of the commands that use a trained model."""

import argparse
import importlib.util
import sys

from leaflab.core.errors import LeaflabError
from leaflab.inference.predictor import Predictor


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an ONNX file, or models:/<name>@champion")


def open_model(address: str) -> Predictor:
    if address.startswith("models:/"):
        if not importlib.util.find_spec("mlflow"):
            raise LeaflabError(f"{address} needs MLflow: install it, or name an ONNX file")
        from leaflab.tracking.registry import model_file

        predictor = Predictor(model_file(address))
    else:
        predictor = Predictor(address)
    if predictor.info.synthetic:
        print("This model learned from synthetic leaves, not from real ones.", file=sys.stderr)
    if predictor.failed_gates:
        print(f"This model failed its gates: {'; '.join(predictor.failed_gates)}", file=sys.stderr)
    return predictor
