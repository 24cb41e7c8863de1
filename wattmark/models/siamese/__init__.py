"""SiamRPN++ and SiamMask: their designs and layers as data, their ONNX graphs, their checkpoints and their training."""
