import itertools
import re

import csiread
import numpy as np
import pytest
import scipy.io

from csijax.captures import ReadOptions, parse, read
from csijax.errors import InputError
from tests.captures import synthetic
from tests.captures.synthetic import nexmon_payload, udp_packet


def pcap(payloads, times=None):
    times = np.arange(len(payloads)) / 100 if times is None else times
    records = map(synthetic.pcap_record, map(udp_packet, payloads), times)
    return synthetic.pcap_header() + b"".join(records)


def by_packet(capture):
    return capture.csi.transpose(0, 2, 3, 1).reshape(-1, len(capture.subcarriers))


@pytest.mark.parametrize(("chip", "packets"), [("43455c0", 548), ("4358", 4), ("4366c0", 293)])
def test_equals_the_matlab_tool(real_data, chip, packets):
    capture = read(real_data / f"captures/nexmon/example_{chip}.pcap")
    matlab = scipy.io.loadmat(real_data / f"captures/matlab/example_{chip}.mat")["csi_buff"]
    ours = (row.tolist() for row in by_packet(capture))
    # MATLAB skips some packets, so its rows are a subsequence of ours.
    assert all(row.tolist() in ours for row in matlab[:packets, capture.subcarriers])


@pytest.mark.parametrize(
    ("name", "chip", "bandwidth"),
    [("pi_20mhz", "43455c0", 20), ("example_43455c0", "43455c0", 80), ("example_4358", "4358", 80)],
)
def test_equals_csiread(real_data, name, chip, bandwidth):
    path = real_data / f"captures/nexmon/{name}.pcap"
    capture = read(path)
    peer = csiread.Nexmon(str(path), chip, bandwidth, if_report=False)
    peer.read()
    recorded = peer.csi[:, capture.subcarriers]
    mended = np.zeros(recorded.shape, bool) if capture.estimated is None else capture.estimated
    assert mended.sum() == (6 if name == "pi_20mhz" else 0)
    np.testing.assert_array_equal(by_packet(capture)[~mended], recorded[~mended])


@pytest.mark.parametrize("chip", ["4358", "4366c0"])
@pytest.mark.parametrize("bins", [64, 128, 256])
def test_status_bytes_do_not_set_the_scale_of_floats(chip, bins):
    values = synthetic.random_csi(40, bins, limit=255)
    payloads = [nexmon_payload(row, chip, exponents=-12) for row in values]
    at = 18 + 4 * (28 if bins == 64 else 0)
    status = bytes.fromhex("0f28008d 0e38008c 80040000")
    capture = parse(pcap([payload[:at] + status + payload[at + 12 :] for payload in payloads]))
    clean = parse(pcap(payloads))
    kept = clean.subcarriers != (28 if bins == 64 else 2)
    np.testing.assert_array_equal(capture.subcarriers, clean.subcarriers[kept])
    np.testing.assert_array_equal(capture.csi, clean.csi[:, kept])


@pytest.mark.parametrize("chip", ["4358", "4366c0"])
def test_real_floats_with_the_status_bytes_of_a_raspberry_pi(real_data, chip):
    def csi_starts(data):
        # The UDP header of a packet with 256 bins, then the magic number.
        return [
            match.end() + 16
            for match in re.finditer(rb"(?s)\x15\x7c\x04[\x1a\x1e]..\x11\x11", data)
        ]

    donor, old = (
        (real_data / f"captures/nexmon/example_{name}.pcap").read_bytes()
        for name in ("43455c0", chip)
    )
    current = bytearray(old)
    for source, target in zip(csi_starts(donor), csi_starts(old), strict=False):
        current[target : target + 12] = donor[source : source + 12]
    assert current != old
    capture, clean = parse(bytes(current)), parse(old)
    ours, expected = (each.csi[:, each.subcarriers != 2] for each in (capture, clean))
    np.testing.assert_array_equal(ours, expected)
    # The single frame of the 4358 cannot show that a bin never changes, so there it is mended.
    assert 2 not in capture.subcarriers or capture.estimated[:, capture.subcarriers == 2].all()


@pytest.mark.parametrize("bins", [64, 128, 256])
def test_the_first_header(bins):
    values = synthetic.random_csi(3, bins)
    payloads = [nexmon_payload(row, "4339", magic=b"\x11" * 4) for row in values]
    capture = parse(pcap([payload[:10] + payload[18:] for payload in payloads]))
    assert capture.transmitter == synthetic.SENDER
    np.testing.assert_array_equal(by_packet(capture), values[:, capture.subcarriers])


@pytest.mark.parametrize("chip", synthetic.CHIP_IDS)
@pytest.mark.parametrize(("bins", "tones"), [(64, 52), (128, 108), (256, 234)])
def test_every_chip_and_bandwidth_equals_csiread(tmp_path, chip, bins, tones):
    exponents = np.random.default_rng(0).integers(-12, 6, (3, bins))
    values = synthetic.random_csi(3, bins, limit=255)
    path = tmp_path / "capture.pcap"
    path.write_bytes(
        pcap([nexmon_payload(values[n], chip, exponents=exponents[n]) for n in range(3)])
    )
    capture = read(path)
    peer = csiread.Nexmon(str(path), chip, bins * 20 // 64, if_report=False)
    peer.read()
    assert capture.csi.shape == (3, tones, 1, 1)
    np.testing.assert_array_equal(by_packet(capture), peer.csi[:, capture.subcarriers])


def test_nulls_and_pilots_are_removed():
    capture = parse(pcap([nexmon_payload(np.ones(64), magic=b"\x11" * 4)]))
    assert sorted({*range(-28, 29)} - {*capture.subcarriers}) == [-21, -7, 0, 7, 21]


@pytest.mark.parametrize(
    ("container", "order", "link", "nanoseconds"),
    list(itertools.product(["pcap", "pcapng"], "<>", [1, 101, 113], [False, True])),
)
def test_every_container(container, order, link, nanoseconds):
    header, record = (getattr(synthetic, f"{container}_{part}") for part in ("header", "record"))
    bins = synthetic.random_csi(3, 64)
    packets = [udp_packet(nexmon_payload(row), link) for row in bins]
    packets[1] += bytes(4)
    packets.insert(1, udp_packet(b"some other traffic", link))
    times = [1e9, 1e9 + 0.1, 1e9 + 0.25, 1e9 + 0.5]
    records = [record(*both, order, nanoseconds) for both in zip(packets, times, strict=True)]
    capture = parse(header(order, link, nanoseconds) + b"".join(records))
    np.testing.assert_array_equal(by_packet(capture), bins[:, capture.subcarriers])
    np.testing.assert_allclose(capture.times, [0, 0.25, 0.5], atol=1e-6)
    assert not capture.dropped


@pytest.mark.parametrize("lost", [None, 0, 4, 6, 7])
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("chain_shift", [0, 8])
def test_a_lost_packet_costs_only_its_frame(lost, numbered, chain_shift):
    bins = synthetic.random_csi(5, 2, 2, 64)
    payloads = [
        nexmon_payload(
            bins[frame, core, stream],
            core=core,
            stream=stream,
            sequence=frame * numbered,
            chain_shift=chain_shift,
        )
        for position, (frame, stream, core) in enumerate(np.ndindex(5, 2, 2))
        if position != lost
    ]
    capture = parse(pcap(payloads))
    expected = bins if lost is None else np.delete(bins, lost // 4, axis=0)
    np.testing.assert_array_equal(
        capture.csi, expected[..., capture.subcarriers].transpose(0, 3, 1, 2)
    )
    assert capture.dropped == ({} if lost is None else {"incomplete frame": 3})
    assert len(capture.timestamps) == len(expected)


def test_transmitters_and_bandwidths_are_not_mixed():
    usual = nexmon_payload(np.full(64, 1))
    stranger = nexmon_payload(np.full(64, 2), sender=synthetic.STRANGER)
    data = pcap([stranger, usual, nexmon_payload(np.full(128, 3)), usual])
    assert parse(data).dropped == {"other transmitter": 1, "other bandwidth": 1}
    assert (parse(data).csi == 1).all()
    assert (parse(data, ReadOptions(transmitter=synthetic.STRANGER)).csi == 2).all()
    assert (parse(data, ReadOptions(bandwidth=40)).csi == 3).all()


def test_an_unknown_chip_must_be_named():
    data = pcap([nexmon_payload(np.full(64, 5), chip_id="3412")])
    with pytest.raises(InputError, match="chip id 0x1234 is unknown"):
        parse(data)
    assert (parse(data, ReadOptions(chip="BCM43455c0")).csi == 5).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pcap([b"not CSI"]), "holds no Nexmon CSI"),
        (b"12:00:01.5 IP 10.10.10.10.5500 > 255.255.255.255.5500: UDP, length 274\n", "-w FILE"),
    ],
)
def test_captures_without_csi_say_so(data, message):
    with pytest.raises(InputError, match=message):
        parse(data)
