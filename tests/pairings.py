"""Every built-in policy with an environment that it fits."""

import functools
import itertools

from jaxbandit import environments
from jaxbandit.sweeps.catalogue import examples
from jaxbandit.sweeps.planning import experiment_of

WORLDS = list(itertools.chain(*examples("environment").values()))
LEARNERS = list(itertools.chain(*examples("policy").values()))
ARMS = environments.semi_bandit([0.0, 0.4, 1.0])


def world_for(policy):
    return next(world for world in [ARMS, *WORLDS] if policy.needs <= world.traits)


PAIRS = {
    f"{number}-{policy.name}": functools.partial(
        experiment_of, world_for(policy), policy, None, horizon=1000
    )
    for number, policy in enumerate(LEARNERS)
}
