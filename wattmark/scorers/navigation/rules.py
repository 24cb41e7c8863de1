"""The rules for navigation networks."""

from wattmark.core.rules import Rules
from wattmark.scorers.navigation.dronet import score_dronet
from wattmark.scorers.navigation.metrics import COLLISION_METRICS, STEERING_METRICS

RULES: tuple[Rules, ...] = (
    Rules(
        name="dronet",
        summary="DroNet: explained variance and RMSE of the steering, and how well a probability of 0.5 or more "
        "foretells a collision, each pooled over frames. The model call is timed, one frame at a time.",
        task="navigate",
        family="dronet",
        scorer=score_dronet,
        metrics=(*STEERING_METRICS, *COLLISION_METRICS),
        accuracy="eva",
        fallback_accuracy="f1",
    ),
)
