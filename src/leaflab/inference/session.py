"""Running an ONNX graph with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from leaflab.imaging.decode import Pixels
from leaflab.inference.model_info import PIXELS
from leaflab.inference.prediction import Floats
from leaflab.inference.threads import thread_count


class Session:
    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # faults arrive as exceptions
        options.intra_op_num_threads = thread_count()
        # Threads that spin while they wait take the cores from those that decode photos.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._names = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, network_input: Pixels) -> dict[str, Floats]:
        """The outputs for one photo. On a CPU, a photo on each core is quicker than a batch."""
        outputs = self._session.run(self._names, {PIXELS: network_input[np.newaxis]})
        return {name: output[0] for name, output in zip(self._names, outputs, strict=True)}
