"""Average precision under the VOC, COCO and Tsinghua-Daimler rules."""
