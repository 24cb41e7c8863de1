import numpy as np

COLOURS = {
    "red": (200, 40, 40),
    "orange": (220, 130, 30),
    "yellow": (220, 210, 40),
    "green": (50, 170, 60),
    "cyan": (50, 190, 200),
    "blue": (40, 60, 200),
    "purple": (140, 50, 180),
    "grey": (128, 128, 128),
}


class NearestColour:
    def __init__(self, step):
        """Looks at every `step`-th pixel in each direction."""
        self.step, self.names, self.colours = step, list(COLOURS), np.array(list(COLOURS.values()))

    def classify(self, image):
        distances = np.linalg.norm(self.colours - image[:: self.step, :: self.step].mean(axis=(0, 1)), axis=1)
        return [self.names[index] for index in distances.argsort()[:5]]
