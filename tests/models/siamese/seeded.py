"""The seeded weights under which the original code's outputs were recorded."""

import csv
import json
import math
import zlib

import numpy as np

from wattmark.models.siamese import designs

ORIGINALS = {
    "siamrpn_r50_l234_dwxcorr": designs.SIAMRPN_RESNET,
    "siamrpn_alex_dwxcorr": designs.SIAMRPN_ALEXNET,
    "siammask_r50_l3": designs.SIAMMASK_PYSOT,
    "custom_resnet": designs.SIAMMASK_RESNET,
    "custom_sky": designs.SIAMMASK_SKYNET,
}


def expected_of(shared, name):
    return json.loads((shared / "siamese/data/expected.json").read_text())["models"][name]


def shapes_of(shared, name):
    with open(shared / f"siamese/data/{name}.csv") as file:
        return {row["key"]: tuple(map(int, row["shape"].split("x"))) for row in csv.DictReader(file)}


def seeded_weights(shapes):
    weights = {}
    for key, shape in shapes.items():
        values = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
        if len(shape) == 4:
            shrink = 4 if key.endswith(("conv3.weight", "head.0.weight")) else 8 if "loc.head.3" in key else 1
            values -= values.mean(axis=(1, 2, 3), keepdims=True)
            values *= math.sqrt(6 / math.prod(shape[1:])) / (shrink if weights else 32)
        else:
            values = 1 + values / 2 if key.endswith(("weight", "running_var")) else values / 10
        weights[key] = values.astype(np.float32)
    return weights


def probe(seed, side):
    return np.random.RandomState(seed).randint(96, 160, (1, 3, side, side)).astype(np.float32)
