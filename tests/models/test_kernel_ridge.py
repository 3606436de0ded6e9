import numpy as np
import pytest
from flax import nnx
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from csijax.models import kernel_ridge
from csijax.models.kernel_ridge import KernelRidge
from csijax.models.layers.zoom import zoom


@pytest.mark.parametrize("count", [30, 2500])
def test_the_regression_equals_scikit_learn_s(count):
    rng = np.random.default_rng(0)
    rows = rng.normal(3, [3, 1, 5, 2, 0], (count, 5))
    targets = np.eye(3)[rng.integers(3, size=count)]
    weights, bias = kernel_ridge._ridge(rows.__getitem__, targets)
    standardized = StandardScaler().fit_transform(rows)
    expected = Ridge(0.1 * 5).fit(standardized, targets).predict(standardized) - targets.mean(0)
    np.testing.assert_allclose(rows @ weights + bias, expected, atol=1e-3)


def test_it_is_silent_until_fitted_and_then_finds_a_pattern_at_any_time():
    rng = np.random.default_rng(0)
    x, classes = rng.normal(0, 0.5, (150, 40, 3)).astype(np.float32), np.arange(150) % 2
    for example, sign, start in zip(x, 2 * classes - 1, rng.integers(30, size=150), strict=True):
        example[start : start + 8, 0] += sign * np.linspace(-3, 3, 8)
    ridge, estimate = KernelRidge(3, 8, 0, 2), nnx.jit(lambda ridge, x: ridge(x, x[:, 0, :0]))
    assert not estimate(ridge, x[100:]).any()
    ridge.fit(x[:100].__getitem__, lambda x: x[:, 0, :0], classes[:100], seed=0)
    assert np.mean(estimate(ridge, x[100:]).argmax(axis=1) == classes[100:]) > 0.9


def test_zooming_gives_most_frames_to_the_movement_and_keeps_a_constant():
    x = np.full((1, 64, 2), -1, np.float32)
    np.testing.assert_allclose(zoom(x)[..., :2], np.full((1, 32, 2), -1), atol=1e-5)
    x[:, 10:18] = 2
    assert np.mean(zoom(x)[..., 0] > 1) > 0.75


def test_a_large_set_is_thinned_without_skipping_five_examples_in_a_row():
    x = np.random.default_rng(0).normal(size=(6000, 4, 1)).astype(np.float32)
    batches = []
    ridge = KernelRidge(1, 1, 0, 2)
    ridge.fit(
        lambda rows: batches.append(rows) or x[rows],
        lambda x: x[:, 0, :0],
        x[:, 0, 0].astype(int) % 2,
        0,
    )
    used = np.unique(batches[1:])  # The first batch only sets the thresholds.
    assert len(used) == 1500 and set(used // 5) == set(range(1200))
