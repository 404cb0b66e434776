"""The kinds of submission: ONNX models, predictions and selections."""
