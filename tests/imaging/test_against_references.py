"""Each method against pyts, SciPy, matplotlib or Pillow."""

import jax.numpy as jnp
import matplotlib
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.spatial.distance import cdist

from csijax import imaging

with pytest.MonkeyPatch.context() as patch:
    patch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling pyts takes longer than all these tests.
    from pyts.image import GramianAngularField, MarkovTransitionField, RecurrencePlot

pytestmark = pytest.mark.filterwarnings("ignore:Some quantiles are equal")

SERIES = np.random.default_rng(0).standard_normal((3, 37))
PAIRS = {
    "rp": (imaging.recurrence_plot, RecurrencePlot),
    "gasf": (imaging.gasf, GramianAngularField),
    "gadf": (imaging.gadf, lambda **options: GramianAngularField(method="d", **options)),
    "mtf": (imaging.mtf, MarkovTransitionField),
}


def assert_equals_pyts(method, x, **options):
    ours, theirs = PAIRS[method]
    image = ours(x, **options)
    assert image.dtype == np.float32
    expected = theirs(**options).transform(np.asarray(x, np.float64))
    np.testing.assert_allclose(image, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {}) for method in PAIRS),
        ("rp", {"dimension": 3, "time_delay": 4}),
        ("rp", {"dimension": 0.1, "time_delay": 0.05, "threshold": "point", "percentage": 23}),
        ("rp", {"threshold": "distance", "percentage": 30}),
        ("rp", {"threshold": 0.5}),
        ("gasf", {"sample_range": (0, 1), "image_size": 10}),
        ("gadf", {"sample_range": None, "image_size": 0.25, "overlapping": True}),
        ("mtf", {"n_bins": 20, "image_size": 10}),
        ("mtf", {"strategy": "uniform", "image_size": 10, "overlapping": True}),
        ("mtf", {"strategy": "normal", "n_bins": 5}),
    ],
    ids=str,
)
def test_options_equal_pyts(method, options):
    x = np.tanh(SERIES)
    assert_equals_pyts(method, x, **options)
    assert_equals_pyts(method, jnp.asarray(x), **options)


@given(arrays(np.int8, SERIES.shape, elements=st.integers(-4, 4)), st.booleans())
def test_ties_constants_and_values_on_edges_equal_pyts(x, on_device):
    x = jnp.asarray(x * 30) if on_device else x * 30  # Differences overflow int8.
    for method in PAIRS:
        assert_equals_pyts(method, x)
    assert_equals_pyts("mtf", x, strategy="uniform", image_size=10, overlapping=True)
    assert_equals_pyts("rp", x, threshold="point")


@pytest.mark.parametrize("method", PAIRS)
def test_a_small_signal_survives_a_large_offset(method):
    small = (64 * SERIES).round()
    expected = PAIRS[method][0](small)
    for x in (small + 1e12, small.astype(np.int64) + 10**12, jnp.asarray(small, int) + 10**9):
        np.testing.assert_allclose(PAIRS[method][0](x), expected, atol=1e-6)
    assert_equals_pyts(method, np.float32(small + 1e6))


@pytest.mark.parametrize("channels", [2, 19])
def test_multivariate_distances_equal_scipy(channels):
    x = 1e9 * np.arange(channels) + np.random.default_rng(0).standard_normal((12, channels))
    np.testing.assert_allclose(imaging.multivariate_recurrence_plot(x), cdist(x, x), rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"nperseg": 10},
        {"nperseg": 7, "noverlap": 1, "window": "hamming"},
        {"nperseg": 40, "noverlap": 38},
        {"nperseg": 130},
    ],
)
def test_stft_equals_scipy(options):
    x = np.random.default_rng(0).standard_normal((2, 203)) + 1
    expected = np.abs(scipy.signal.stft(x, **options)[2])
    np.testing.assert_allclose(imaging.stft(x, **options), expected, atol=1e-6)


@pytest.mark.parametrize("window", [10, 130])
def test_stft_depends_on_the_batch_only_by_rounding(window):
    x = np.random.default_rng(0).standard_normal((67, 1000))
    alone = imaging.stft(x[-2:], window)
    np.testing.assert_allclose(imaging.stft(x, window)[-2:], alone, rtol=0, atol=1e-5 * alone.max())


def test_a_long_series_gets_the_same_bins_on_the_device_as_on_the_host():
    x = np.random.default_rng(0).standard_normal(5000, np.float32).cumsum().round(1)
    np.testing.assert_array_equal(imaging.mtf(jnp.asarray(x), 8), imaging.mtf(x, 8))


@pytest.mark.parametrize("name", ["viridis", "jet", "tab10"])
def test_colours_equal_matplotlib(name):
    values = np.linspace(-0.1, 1.1, 1001, dtype=np.float32)
    expected = matplotlib.colormaps[name](values)[:, :3]
    np.testing.assert_allclose(imaging.apply_colormap(values, name), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("matrix", "size"),
    [(SERIES, (3, 37)), (SERIES, (8, 11)), (SERIES.T, (11, 3)), (SERIES.T, (2, 5))],
)
def test_pseudocolor_and_resize_equal_matplotlib_and_pillow(matrix, size):
    colors = matplotlib.colormaps["viridis"](matplotlib.colors.Normalize()(matrix))[..., :3]
    planes = (Image.fromarray(np.float32(colors[..., k])) for k in range(3))
    expected = np.dstack([plane.resize(size[::-1], Image.Resampling.BILINEAR) for plane in planes])
    np.testing.assert_allclose(imaging.pseudocolor(matrix + 1e9, size), expected, atol=1e-6)
    np.testing.assert_allclose(imaging.resize(colors, size), expected, atol=1e-6)
