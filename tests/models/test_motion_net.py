import jax
import numpy as np
import pytest
from flax import nnx

from csijax.errors import InputError
from csijax.models.motion_ensemble import Ensemble, _Block
from csijax.models.motion_net import MotionNet

X = np.random.default_rng(0).normal(size=(5, 11, 4)).astype(np.float32)


@pytest.mark.parametrize(("kernel", "stride"), [(1, 1), (1, 2), (3, 1), (5, 2), (4, 2)])
def test_a_block_equals_flax_s_convolution_norm_and_relu(kernel, stride):
    rngs = nnx.Rngs(0)
    block = _Block(4, 6, kernel, rngs)
    padding = [(kernel // 2, (kernel - 1) // 2)]
    conv = nnx.Conv(4, 6, (kernel,), stride, padding=padding, use_bias=False, rngs=rngs)
    conv.kernel[...] = block.linear.kernel[...].reshape(kernel, 4, 6)
    expected = nnx.relu(nnx.BatchNorm(6, rngs=rngs)(conv(X)))
    np.testing.assert_allclose(block(X, stride), expected, atol=1e-5)


def test_members_train_on_their_own_examples_and_vote_on_all():
    first, second = (nnx.Linear(4, 3, rngs=nnx.Rngs(seed)) for seed in range(2))
    ensemble, x = Ensemble([first, second]), X[:, 0]
    np.testing.assert_allclose(ensemble(x), np.vstack([first(x[:3]), second(x[3:])]), atol=1e-6)
    with pytest.raises(InputError, match="batch_size must be at least 2"):
        ensemble(x[:1])
    ensemble.eval()
    mean = (jax.nn.softmax(first(x)) + jax.nn.softmax(second(x))) / 2
    np.testing.assert_allclose(np.exp(ensemble(x)), mean, atol=1e-6)


def test_it_refuses_images():
    with pytest.raises(InputError, match="without an imaging method"):
        MotionNet().build((8, 8, 3), 2, nnx.Rngs(0))
