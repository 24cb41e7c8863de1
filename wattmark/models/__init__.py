"""Networks as data, and the ONNX files made from them."""
