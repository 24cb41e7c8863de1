"""A power log's energy, by `numpy.loadtxt` and the trapezoid rule."""

import json
import sys

import numpy as np

if __name__ == "__main__":
    time_s, power_w = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
    print(json.dumps({"power_w": float(np.trapezoid(power_w, time_s) / (time_s[-1] - time_s[0]))}))
