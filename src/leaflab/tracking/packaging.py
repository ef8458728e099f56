"""Writing the MLflow model folder that a registered version points at."""

import shutil
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from leaflab.tracking import pyfunc

REQUIREMENTS = ("mlflow", "numpy", "onnxruntime", "pandas", "pillow", "pillow-heif")


def write_model_folder(folder: Path, results: Path) -> None:
    """It carries leaflab's code, so that a host without leaflab can serve it."""
    model_file = results / "model.onnx"
    answers = [
        ColSpec("double" if name == "confidence" else "string", name, required=name == "status")
        for name in pyfunc.PhotoModel(model_file).columns
    ]
    mlflow.pyfunc.save_model(
        folder,
        loader_module=pyfunc.__name__,
        data_path=str(model_file),
        code_paths=[str(Path(__file__).parents[1])],
        signature=ModelSignature(Schema([ColSpec("binary", pyfunc.PHOTO)]), Schema(answers)),
        # Left to infer these, MLflow would load the model again in another process.
        pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
    )
    for name in ("weights.safetensors", "training.json"):
        shutil.copyfile(results / name, folder / name)
