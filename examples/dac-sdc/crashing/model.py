"""Shows how a leaderboard lists an entry that fails."""


class Detector:
    def detect(self, image):
        raise RuntimeError("the accelerator did not answer")
