import numpy as np
import pytest
from PIL import Image

from csijax.cli.main import main
from csijax.imaging import METHODS, Imaging
from tests.datasets.files import write_amplitudes


@pytest.fixture
def values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_amplitudes(tmp_path, "a.csv")


@pytest.mark.parametrize("method", METHODS)
def test_the_png_is_the_librarys_image_of_the_chosen_part(values, method):
    part = ["--rate=50", "--start=1", "--end=2", "--channel=3"]
    main(["image", "a.csv", "--out=new/a.png", f"--method={method}", "--size=25", *part])
    signal = values[50:100, 3:4].astype(np.float32)
    offset = signal.mean() if method == "stft" else 0
    expected = 255 * Imaging(method=method, size=25)(signal - offset)
    np.testing.assert_allclose(np.asarray(Image.open("new/a.png")), expected, atol=3)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--method=gaf", "Did you mean"),
        ("--channel=52", "0 to 51"),
        ("--size=100000", "at most 2048"),
        ("--start=9", "ends at 3.98 s"),
        ("--end=0", "--end after it"),
        ("--out=a.csv", "X.png"),
    ],
)
def test_bad_input_is_a_message(values, flag, message):
    with pytest.raises(SystemExit, match=message):
        out = [] if flag.startswith("--out") else ["--out=a.png"]
        main(["image", "a.csv", "--rate=50", *out, flag])
