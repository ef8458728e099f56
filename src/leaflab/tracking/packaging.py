"""Writing the MLflow model folder that a registered version points at."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from leaflab.files import write_bytes
from leaflab.tracking import pyfunc

REQUIREMENTS = ("mlflow", "numpy", "onnxruntime", "pandas", "pillow", "pillow-heif")
PACKAGE = Path(__file__).parents[1]
PREDICTION_CODE = ("*.py", "imaging/*.py", "inference/*.py", "tracking/pyfunc.py")


def write_model_folder(folder: Path, results: Path) -> None:
    """It carries the predictor's code, so that a host without leaflab can serve it."""
    model_file = results / "model.onnx"
    answers = [
        ColSpec("double" if name == "confidence" else "string", name, required=name == "status")
        for name in pyfunc.PhotoModel(model_file).columns
    ]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")
        code = Path(scratch, PACKAGE.name)
        for file in (file for pattern in PREDICTION_CODE for file in PACKAGE.glob(pattern)):
            write_bytes(code / file.relative_to(PACKAGE), file.read_bytes())
        mlflow.pyfunc.save_model(
            folder,
            loader_module=pyfunc.__name__,
            data_path=str(model_file),
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary", pyfunc.PHOTO)]), Schema([*answers])),
            # Left to infer these, MLflow would load the model again in another process.
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
    for name in ("weights.safetensors", "training.json"):
        shutil.copyfile(results / name, folder / name)
