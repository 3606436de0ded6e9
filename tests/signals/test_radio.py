import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from csijax.captures import Capture, read
from csijax.datasets.simulator import simulate
from csijax.datasets.simulator.faults import FAULTS
from csijax.errors import InputError
from csijax.signals.features import Motion
from csijax.signals.radio import find_faults, repair
from csijax.signals.resampling import Packets
from csijax.signals.tracing import PaddedPackets


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    def captures(*faults):
        folder = tmp_path_factory.mktemp("simulated")
        simulate(folder, people=2, repetitions=1, faults=faults)
        return [read(path) for path in sorted(folder.glob("*/*.dat"))]

    return captures


def test_clean_packets_come_back_as_the_same_object(simulated):
    for capture in simulated():
        packets = Packets.of(capture)
        assert repair(packets) is packets
        assert find_faults(capture) == {}


@pytest.mark.parametrize(
    "faults",
    [*zip(FAULTS), *((name, "spikes", "quarter turns") for name in ("jumps", "transmit states"))],
    ids=str,
)
def test_repairs_bring_the_features_back_to_the_clean_ones(simulated, faults):
    clean, faulty = simulated(), simulated(*faults)
    assert np.mean([set(find_faults(capture)) == set(faults) for capture in faulty]) >= 0.75
    expected = np.array([Motion()([capture]) for capture in clean])
    repaired, unrepaired = (
        np.abs(np.array([Motion(repair=on)([capture]) for capture in faulty]) - expected).mean()
        for on in (True, False)
    )
    assert repaired < 0.6 * unrepaired


def test_quarter_turns_are_undone_exactly_and_counted(simulated):
    capture = simulated()[0]
    turns = np.random.default_rng(0).integers(4, size=(len(capture.csi), 1, 3, 1))
    turns[0] = turns[:, :, 0] = 0
    turned = dataclasses.replace(capture, csi=(capture.csi * 1j**turns).astype(np.complex64))
    np.testing.assert_allclose(repair(Packets.of(turned)).csi, capture.csi, atol=1e-4)
    assert find_faults(turned) == {"quarter turns": turns.any(axis=(1, 2, 3)).mean()}


def test_a_steady_doppler_shift_of_a_quarter_of_the_rate_is_motion():
    csi = np.ones((200, 30, 2, 1), np.complex64)
    csi[:, :, 1] *= (1j ** np.arange(200))[:, None, None]
    assert find_faults(Capture(csi, np.arange(30), None, "array", rate=50.0)) == {}


@pytest.mark.parametrize("packets", [1, 2, 5, 40, 300])
@pytest.mark.parametrize("shape", [(1, 1, 1), (30, 3, 2)])
def test_noise_and_constants_have_no_fault(packets, shape):
    noise = np.random.default_rng(packets).normal(size=(packets, *shape, 2)).astype(np.float32)
    for csi in (30 + noise.view(np.complex64)[..., 0], np.ones_like(noise[..., 0])):
        assert find_faults(Capture(csi, np.arange(shape[0]), None, "array", rate=50.0)) == {}


def test_an_unknown_fault_is_refused(tmp_path):
    with pytest.raises(InputError, match="quarter turns"):
        simulate(tmp_path, faults=["quarter turn"])


def test_faults_of_real_radios(real_data):
    assert set(find_faults(read(real_data / "signs/p3/mother/8.dat"))) == {"jumps", "quarter turns"}
    assert find_faults(read(real_data / "two-rooms/bedroom/p5/walk_6.dat")) == {}


def test_an_exported_model_repairs_in_the_same_way(simulated):
    def repaired(csi, count):
        times = jnp.zeros(csi.shape[0], int)
        return repair(PaddedPackets(csi, times, count, np.arange(30), "channel", 5)).csi

    csi = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 30, 3, 1"), np.complex64)
    exported = jax.jit(jax.export.export(jax.jit(repaired))(csi, np.int32(0)).call)
    for faults in [(), ("jumps", "spikes"), ("transmit states", "quarter turns")]:
        capture = simulated(*faults)[0]
        assert set(find_faults(capture)) == set(faults)
        count = len(capture.csi)
        padded = np.pad(capture.csi, [(0, 320 - count), (0, 0), (0, 0), (0, 0)])
        expected = repair(Packets.of(capture)).csi
        np.testing.assert_allclose(exported(padded, np.int32(count))[:count], expected, atol=0.02)
