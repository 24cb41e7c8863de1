class Glance:
    def classify(self, image):
        """Names the strongest channel of one pixel."""
        return [("red", "green", "blue")[image[0, 0].argmax()]]
