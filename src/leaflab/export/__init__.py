"""From trained weights to one calibrated ONNX file."""
