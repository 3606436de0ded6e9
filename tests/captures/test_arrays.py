import zipfile

import numpy as np
import pytest
import scipy.io

from csijax.captures import ReadOptions, parse, read
from csijax.captures.formats import arrays
from csijax.errors import InputError
from tests.captures.synthetic import random_csi, saved

CSI = random_csi(200, 30, 3, 2)
SAVERS = {
    "npz": lambda **variables: saved(np.savez_compressed, **variables),
    "mat": lambda **variables: saved(scipy.io.savemat, variables),
    "compressed mat": lambda **variables: saved(scipy.io.savemat, variables, do_compression=True),
}
containers = pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f2", "f8", "c16"])
def test_npy_of_any_numeric_type(dtype):
    amplitudes = np.asfortranarray(np.abs(CSI.real[:, :, 0, 0]).astype(dtype))
    capture = parse(saved(np.save, amplitudes))
    np.testing.assert_array_equal(capture.csi[..., 0, 0], amplitudes)
    assert capture.csi.dtype == (np.complex64 if dtype == "c16" else np.float32)


@containers
def test_the_only_matrix_is_taken_with_its_timestamps(save):
    data = save(H=CSI.transpose(3, 0, 2, 1)[0], Time=np.arange(200) * 10, label="walk", rate=100)
    capture = parse(data)
    np.testing.assert_array_equal(capture.csi, CSI[..., :1])
    np.testing.assert_allclose(capture.times, np.arange(200) / 100)
    with pytest.raises(InputError, match="Did you mean 'Time'"):
        parse(data, ReadOptions(time_column="Times"))


@containers
def test_one_of_several_arrays_must_be_chosen(save):
    data = save(raw=CSI, smooth=CSI / 2)
    with pytest.raises(InputError, match=r"several arrays: raw \(200, 30, 3, 2\), smooth"):
        parse(data)
    with pytest.raises(InputError, match="Did you mean 'smooth'"):
        parse(data, ReadOptions(variable="smoth"))
    np.testing.assert_array_equal(parse(data, ReadOptions(variable="smooth")).csi, CSI / 2)


def test_arrays_inside_a_struct():
    data = SAVERS["mat"](run={"csi": CSI, "other": {"csi": -CSI}, "note": "text"})
    np.testing.assert_array_equal(parse(data, ReadOptions(variable="run.other.csi")).csi, -CSI)


def test_time_along_a_later_axis_is_found_or_asked_for():
    np.testing.assert_array_equal(parse(saved(np.save, np.moveaxis(CSI, 0, -1))).csi, CSI)
    data = saved(np.save, np.moveaxis(CSI[:180], 0, -1))  # 180 is also 30 subcarriers times 6
    with pytest.raises(InputError, match="`time_axis=3` for 180"):
        parse(data)
    np.testing.assert_array_equal(parse(data, ReadOptions(time_axis=-1)).csi, CSI[:180])


def test_rows_that_are_not_finite_in_single_precision_are_left_out():
    csi = CSI.copy()
    csi[[3, 4, 5], 2, 1, 0] = np.nan, complex(0, np.inf), 1e300
    capture = parse(saved(np.save, csi))
    np.testing.assert_array_equal(capture.csi, np.delete(CSI, [3, 4, 5], axis=0))
    assert capture.dropped == {"not finite": 3}


class Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_nothing_is_unpickled(save):
    with pytest.raises(InputError, match="objects"):
        parse(saved(save, np.array([Trap()])))


@pytest.mark.parametrize("container", ["npz", "compressed mat"])
def test_contents_over_the_limit_are_not_unpacked(monkeypatch, container):
    monkeypatch.setattr(arrays, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more"):
        parse(SAVERS[container](csi=CSI))


def workbook(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("xl/workbook.xml", "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (saved(np.save, CSI).replace(b"(200, 30, 3, 2)", b"(9999999999,30)"), "cut or damaged"),
        (SAVERS["npz"](csi=CSI)[:-30], "cut or damaged"),
        (SAVERS["compressed mat"](csi=CSI)[:-30], "cut or damaged"),
        (saved(np.save, np.ones((200, 90, 40))), "stacks several recordings"),
        (b"MATLAB 7.3 MAT-file".ljust(600), "cut or damaged"),
        (saved(workbook), "save the sheet as CSV"),
        (SAVERS["mat"](velocity_spectrum_ro=np.ones((20, 20))), r"shape \(20, 20\), not"),
        (SAVERS["mat"](velocity_spectrum_ro=np.ones((20, 20, 0))), r"shape \(20, 20, 0\), not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_say_why(data, message):
    with pytest.raises(InputError, match=message):
        parse(data)


def test_a_velocity_profile():
    profile = np.random.default_rng(0).random((20, 20, 7), np.float32)
    capture = parse(SAVERS["mat"](velocity_spectrum_ro=profile))
    assert (capture.quantity, capture.rate, capture.timestamps) == ("velocity", 10.0, None)
    np.testing.assert_array_equal(capture.csi[..., 0], profile.transpose(2, 0, 1))


def test_files_saved_by_matlab_equal_scipys_reading(real_data):
    path = real_data / "captures/matlab/example_4366c0.mat"
    capture, bins = read(path), scipy.io.loadmat(path)["csi_buff"]
    assert len(capture.subcarriers) == 234
    np.testing.assert_array_equal(capture.csi[..., 0, 0], bins[:, capture.subcarriers])
    path = min(real_data.glob("widar3-bvp/20181130-VS/**/*.mat"))
    profile = scipy.io.loadmat(path)["velocity_spectrum_ro"].astype(np.float32)
    np.testing.assert_array_equal(read(path).csi[..., 0], profile.transpose(2, 0, 1))
