"""A DAC-SDC 2022 notebook, exported as a script. The adapter supplies `dac_sdc`, whose `run` does nothing."""

import dac_sdc

team = dac_sdc.Team("example")


def my_callback(rgb_imgs):
    """Takes (path, RGB array) pairs, and answers xmin, xmax, ymin, ymax for each: here the middle of the frame."""
    sizes = (image.shape[:2] for _, image in rgb_imgs)
    return [[width * 0.45, width * 0.55, height * 0.4, height * 0.6] for height, width in sizes]


team.run(my_callback)
