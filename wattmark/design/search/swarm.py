"""SkyNet's group-based particle swarm, as an Optuna sampler. All that it knows is in the study's trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

JITTER = 0.1
"""The paper's moves never leave the hull of the first positions. A small swarm needs to."""


class SwarmSampler(BaseSampler):
    """For a study that maximises over one categorical parameter, the group, and any number from 0 to 1.

    Trials take turns: trial n is a move of particle `n % particles`, which belongs to group `particle % groups`.
    """

    def __init__(self, particles: int, group: str, seed: int) -> None:
        self._particles, self._group, self._seed = particles, group, seed

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        particle = trial.number % self._particles
        if isinstance(param_distribution, CategoricalDistribution):
            return param_distribution.choices[particle % len(param_distribution.choices)]
        random = np.random.default_rng([self._seed, trial.number, *param_name.encode()])
        done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        own = [earlier for earlier in done if earlier.number % self._particles == particle]
        if not own:
            return random.random()
        group = [earlier for earlier in done if earlier.params[self._group] == own[-1].params[self._group]]
        position = own[-1].params[param_name]
        for best in (_best(own), _best(group)):
            position += random.random() * (best.params[param_name] - position)
        return float(np.clip(position + random.normal(0, JITTER), 0, 1))


def _best(trials: Sequence[FrozenTrial]) -> FrozenTrial:
    return max(trials, key=lambda trial: trial.values[0])
