"""Boxes under the rules of VOC, COCO, Tsinghua-Daimler and DAC-SDC."""
