import numpy as np

import csbp
from bench import peers


def test_the_numpy_peer_counts_right():
    instance = csbp.random_instance(19, alpha=0.8, seed=1)
    assert 2 * peers.half_sums(instance)(np.arange(2**2)) == csbp.count(instance)


def test_the_gray_code_peer_counts_right():
    instance = csbp.random_instance(19, alpha=0.8, seed=1)
    assert 2 * peers.plain_gray(instance, 2**18) == csbp.count(instance)
