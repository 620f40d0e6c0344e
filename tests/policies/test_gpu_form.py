"""Policies with a GPU form of their own play as in the CPU form, which other tests check."""

import jax
import numpy as np
import pytest

from jaxbandit.core import Experiment
from jaxbandit_kernels.forms import in_form
from pairings import PAIRS

OWN_FORM = ("cc_mab", "combwm", "imfb", "mle_credit", "ocim_ofu", "recur_rank", "sm_ucb")


def regrets(experiment, form):
    with in_form(form):
        run = jax.jit(Experiment.run)
        return run(experiment, jax.random.key(0), np.arange(16), np.array([7, 70]))["regret"]


@pytest.mark.parametrize("policy", OWN_FORM)
def test_both_forms_have_the_same_regrets(policy):
    experiment = next(make for name, make in PAIRS.items() if name.endswith(f"-{policy}"))()
    cpu, gpu = (regrets(experiment, form) for form in ("cpu", "gpu"))
    assert cpu[-1].mean() > 0
    # Rounding may break a near tie the other way, and send a run down another path.
    assert np.isclose(cpu, gpu, rtol=1e-4, atol=1e-5).all(axis=0).mean() >= 0.75
