"""Principal components of the amplitudes, and their short-time spectra (Yousefi et al.)."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

from csijax.errors import InputError, require_positive
from csijax.imaging import stft
from csijax.models.architecture import check_series_shape

_MOST_PCA_ROWS = 200_000
_CHUNK = 256  # examples
_FLOOR = 1e-3  # of the first component's deviation


@dataclasses.dataclass(frozen=True)
class SpectralFeatures:
    """(batch, time, channel) → (batch, frame, feature): logarithms of each component's magnitudes.

    Attributes:
        components: The principal components kept, which are those of the training examples.
        hop: Samples between frames. A frame is a Hann window of two hops.
        bins: The lowest frequencies kept, from 0 Hz.
        wavelet_levels: Levels of the Haar wavelet transform, each of which adds the root mean
            square of its details in the frame.
    """

    components: int = 5
    hop: int = 16
    bins: int = 12
    wavelet_levels: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "components", "hop", "bins")
        if self.wavelet_levels < 0 or self.hop % 2**self.wavelet_levels:
            raise InputError(
                f"wavelet_levels must be from 0 to the number of times that hop ({self.hop}) can "
                f"be halved, not {self.wavelet_levels}."
            )

    def fit(self, inputs: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The arrays "centre" and "basis" for these training examples, and their features."""
        from sklearn.decomposition import PCA

        check_series_shape(type(self).__name__, inputs.shape[1:], shortest=2 * self.hop)
        count, time, _ = inputs.shape
        picks = np.linspace(0, count * time - 1, min(count * time, _MOST_PCA_ROWS)).astype(np.intp)
        rows = inputs[np.divmod(picks, time)].astype(np.float64)
        with np.errstate(invalid="ignore"):  # Signals that never change have no variance to share.
            pca = PCA(min(self.components, *rows.shape), svd_solver="covariance_eigh").fit(rows)
        basis = pca.components_.T / (np.sqrt(pca.explained_variance_[0]) or 1)
        fitted = {"centre": pca.mean_.astype(np.float32), "basis": basis.astype(np.float32)}
        # Chunks of one size: the memory stays small, and all folds share one compilation.
        chunks = np.arange(-(-count // _CHUNK) * _CHUNK).clip(max=count - 1).reshape(-1, _CHUNK)
        features = [np.asarray(self(inputs[chunk], **fitted)) for chunk in chunks]
        return fitted, np.concatenate(features)[:count]

    @functools.partial(jax.jit, static_argnums=0)
    def __call__(self, signals: jax.Array, centre: jax.Array, basis: jax.Array) -> jax.Array:
        hops = signals.shape[1] // self.hop
        series = jnp.matmul(signals[:, : hops * self.hop] - centre, basis, precision="highest").mT
        # The first and the last frame reach past the signal.
        magnitudes = [stft(series, 2 * self.hop)[:, :, : self.bins, 1:-1]]
        blocks = series.reshape(*series.shape[:2], 1, hops, self.hop)
        for _ in range(self.wavelet_levels):
            even, odd = blocks[..., ::2] / 2**0.5, blocks[..., 1::2] / 2**0.5
            blocks, power = even + odd, jnp.square(even - odd).mean(axis=-1)
            magnitudes.append(jnp.sqrt((power[..., :-1] + power[..., 1:]) / 2))
        features = jnp.log(jnp.concatenate(magnitudes, axis=2) + _FLOOR)
        return features.transpose(0, 3, 1, 2).reshape(*signals.shape[:1], hops - 1, -1)
