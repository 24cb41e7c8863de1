"""A seeded division into training and test images that never parts a video."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from random import Random

from wattmark.core.errors import InputError
from wattmark.datasets.merging.pool import Picture

TRAIN, TEST = "train", "test"
SHUFFLES_TRIED = 200

Group = list[Picture]


def training_share(ratio: str) -> Fraction:
    """From `8:2`, `80%` or `0.8`. A fraction, because 0.7 x 10 must not round up to 8."""
    train, colon, test = ratio.replace(",", ".").partition(":")
    try:
        part = Fraction(str(float(train.removesuffix("%"))))
        share = part / (part + Fraction(str(float(test))) if colon else 100 if train.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        part = share = Fraction(-1)
    if part < 0 or not 0 <= share <= 1:
        raise InputError(f"--ratio is training to test images, such as 8:2, or the training share, 0.8; not {ratio!r}")
    return share


def divide(pictures: Sequence[Picture], share: Fraction, seed: int, *, by_sequence: bool = True) -> None:
    """Put each picture in `train` or `test`. Each source is divided by itself, so that both sides get its classes.

    Videos go first. Sources of single images then make up the training total, which rounds up, as far as they can
    while leaving either side half of what it is due.
    """
    random = Random(seed)
    strata = sorted(_groups_by_source(pictures, by_sequence), key=lambda groups: -max(map(len, groups)))
    seen = in_training = 0
    for groups in strata:
        size = sum(map(len, groups))
        seen += size
        least, most = math.floor(share * size / 2), size - math.floor((1 - share) * size / 2)
        wanted = min(max(math.ceil(share * seen) - in_training, least), most)
        for_training, for_testing = _nearest_cut(groups, wanted, random, fill_both=0 < share < 1 and len(groups) < size)
        in_training += sum(map(len, for_training))
        for split, side in ((TRAIN, for_training), (TEST, for_testing)):
            for group in side:
                for picture in group:
                    picture.splits = [split]


def _groups_by_source(pictures: Sequence[Picture], by_sequence: bool) -> list[list[Group]]:
    """What must stay together, even across sources: a video's frames, and one file under two sets of labels."""
    groups: dict[object, Group] = {}
    for picture in pictures:
        alone = picture.file.resolve() if picture.file else id(picture)
        groups.setdefault((by_sequence and picture.sequence) or alone, []).append(picture)
    strata: dict[int, list[Group]] = {}
    for group in groups.values():
        strata.setdefault(group[0].source, []).append(group)
    return list(strata.values())


def _nearest_cut(groups: list[Group], wanted: int, random: Random, *, fill_both: bool) -> tuple[list[Group], ...]:
    """Of a number of shuffles, the one that can be cut nearest to `wanted` images."""
    margin = int(fill_both and len(groups) > 1)
    best: tuple[float, int, list[Group]] = (math.inf, 0, groups)
    for _ in range(SHUFFLES_TRIED):
        # Of Random's methods, only random() is promised to give the same numbers in every version of Python.
        order = sorted(groups, key=lambda _: random.random())
        sums = [0, *accumulate(map(len, order))]
        miss, cut = min((abs(sums[cut] - wanted), -cut) for cut in range(margin, len(sums) - margin))
        if miss < best[0]:
            best = (miss, -cut, order)
        if miss == 0:
            break
    _, cut, order = best
    return order[:cut], order[cut:]
