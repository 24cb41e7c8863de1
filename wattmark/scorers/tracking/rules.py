"""The rules for single-object trackers."""

from wattmark.core.rules import Rules
from wattmark.scorers.tracking import got10k, otb

RULES: tuple[Rules, ...] = (
    Rules(
        name="got10k",
        summary="GOT-10k: average overlap and success rates, pooled over every visible frame after the first, in all "
        "sequences and repetitions. The model call is timed, one frame at a time.",
        task="track",
        family="got10k",
        scorer=got10k.score_got10k,
        metrics=got10k.METRICS,
        accuracy="ao",
    ),
    Rules(
        name="otb",
        summary="OTB, one pass: the mean of the success curve, which is 20/21 for a perfect tracker, and precision at "
        "20 pixels, averaged over whole sequences. The model call is timed, one frame at a time.",
        task="track",
        family="otb",
        scorer=otb.score_otb,
        metrics=otb.METRICS,
        accuracy="auc",
    ),
)
