"""Networks, training, sample significance, pruning and ONNX export."""
