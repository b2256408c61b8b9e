import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.camera.decoding import ENCODINGS, decode_compressed, decode_raw, labelled
from movie_ros.camera.lens import Lens
from movie_ros.core.errors import FrameError

WIDTH, HEIGHT = 48, 32
# Flat patches, so that subsampled colour is exact away from their edges.
PICTURE = np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[200, 160, 40], [90, 90, 90], [20, 120, 220]]])
PICTURE = PICTURE.repeat(16, 0).repeat(16, 1)
INSIDE = np.s_[8::16, 8::16]


def samples_of(encoding):
    """By each format's own definition, without OpenCV."""
    name = encoding.removesuffix("16").removesuffix("8")
    if name in ("rgb", "bgr", "rgba", "bgra"):
        return np.dstack([PICTURE, np.full((HEIGHT, WIDTH), 7, np.uint8)])[..., ["rgba".index(c) for c in name]]
    if name.startswith("bayer"):
        channels = np.tile(np.reshape(["rgb".index(c) for c in name[-4:]], (2, 2)), (HEIGHT // 2, WIDTH // 2))
        return np.take_along_axis(PICTURE, channels[..., None], 2)
    bt601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
    y, u, v = np.moveaxis((PICTURE @ bt601.T + [16, 128, 128]).round().astype(np.uint8), 2, 0)
    if encoding.startswith("nv"):
        colour = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, colour.reshape(HEIGHT // 2, WIDTH)])
    colour = np.dstack([u, v])[:, ::2].reshape(HEIGHT, WIDTH)
    return np.dstack([colour, y] if encoding in ("yuv422", "uyvy") else [y, colour])


def decoded(samples, encoding, padding=0, big_endian=False):
    if encoding.endswith("16"):  # the low byte differs, so that taking it shows
        samples = (256 * samples.astype(np.uint16) + 99).astype(">u2" if big_endian else "<u2")
    rows = np.frombuffer(np.ascontiguousarray(samples).tobytes(), np.uint8).reshape(len(samples), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=201)
    return decode_raw(rows.tobytes(), WIDTH, HEIGHT, rows.shape[1], encoding, big_endian)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_padding_and_byte_order_gives_the_same_picture(encoding):
    grey = encoding.startswith("mono")
    samples, expected = (PICTURE[..., 1], PICTURE[..., [1, 1, 1]]) if grey else (samples_of(encoding), PICTURE)
    for padding, big_endian in [(0, False), (5, False), (8, True)]:
        found = decoded(samples, encoding, padding, big_endian)
        assert found.shape == PICTURE.shape
        np.testing.assert_allclose(found[INSIDE].astype(int), expected[INSIDE], atol=2)


def test_an_unlabelled_order_comes_from_the_settings():
    assert (decoded(PICTURE[..., ::-1], labelled("8UC3", "bgr")) == PICTURE).all()
    assert (decoded(PICTURE, labelled("8UC3", "rgb")) == PICTURE).all()


@pytest.mark.parametrize(
    ("label", "extension", "payload"),
    [
        ("rgb8; jpeg compressed bgr8", ".jpg", PICTURE[..., ::-1]),
        ("bgr8; png compressed bgr8", ".png", PICTURE[..., ::-1]),
        ("rgb8; png compressed rgb8", ".png", PICTURE),
        ("jpeg", ".png", PICTURE[..., ::-1]),
        ("", ".tiff", PICTURE[..., ::-1]),
        ("bayer_grbg8; png compressed ", ".png", samples_of("bayer_grbg8")),
    ],
)
def test_compressed_pictures_are_read_as_their_transport_wrote_them(label, extension, payload):
    found = decode_compressed(cv2.imencode(extension, payload)[1].tobytes(), label)
    np.testing.assert_allclose(found[INSIDE].astype(int), PICTURE[INSIDE], atol=4)


@pytest.mark.parametrize(("label", "scale"), [("mono8; png compressed ", 1), ("mono16; png compressed ", 257)])
def test_compressed_grey_is_scaled_and_repeated(label, scale):
    grey = PICTURE[..., 1] if scale == 1 else scale * PICTURE[..., 1].astype(np.uint16)
    assert (decode_compressed(cv2.imencode(".png", grey)[1].tobytes(), label) == PICTURE[..., [1, 1, 1]]).all()


def png_claiming(side_px):
    content = cv2.imencode(".png", PICTURE)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side_px, side_px) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("decode", "words"),
    [
        (lambda: decode_raw(bytes(8), 2, 2, 4, "16UC1", False), "'16UC1'.*rgb8"),
        (lambda: decode_raw(bytes(12), 2, 2, 2, "nv24", False), "'nv24'"),
        (lambda: decode_raw(bytes(8), 2, 2, 4, "rgb8", False), "step of at least 6.*camera.encoding"),
        (lambda: decode_raw(bytes(11), 2, 2, 6, "rgb8", False), "11 bytes"),
        (lambda: decode_raw(b"", 0, 0, 0, "rgb8", False), "0x0"),
        (lambda: decode_raw(b"", 9000, 9000, 27000, "rgb8", False), "12,582,912 pixels"),
        (lambda: decode_raw(bytes(12), 3, 2, 6, "yuyv", False), "even width"),
        (lambda: decode_compressed(b"", "16UC1; compressedDepth png"), "depth"),
        (lambda: decode_compressed(cv2.imencode(".jpg", PICTURE)[1].tobytes()[:-60], "jpeg"), "not a whole"),
        (lambda: decode_compressed(png_claiming(8000), "png"), "8000x8000"),
        (lambda: decode_compressed(png_claiming(60000), "png"), "sound size"),
    ],
)
def test_a_bad_picture_is_refused_with_its_cause(decode, words):
    with pytest.raises(FrameError, match=words):
        decode()


@given(st.sampled_from(list(ENCODINGS)), st.integers(0, 9), st.integers(0, 9), st.integers(0, 80), st.integers(0, 900))
def test_any_header_gives_a_picture_of_its_size_or_a_refusal(encoding, width, height, step, length):
    try:
        picture = decode_raw(bytes(length), width, height, step, encoding, False)
    except FrameError:
        return
    assert picture.shape == (height, width, 3)


def test_a_lens_puts_a_point_back_where_a_pinhole_would_see_it():
    matrix, k1 = [100, 0, 80, 0, 100, 60, 0, 0, 1], -0.3
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[60, round(80 + 100 * 0.7 * (1 + k1 * 0.7**2))] = 255
    straight = Lens(160, 120, "plumb_bob", matrix, [k1, 0, 0, 0, 0]).undistorted(picture)
    assert straight[60, :, 0].argmax() == pytest.approx(150, abs=1)
    with pytest.raises(FrameError, match="not calibrated"):
        Lens(160, 120, "plumb_bob", [0] * 9, [0] * 5)
    with pytest.raises(FrameError, match="Calibrate at this size"):
        Lens(320, 240, "equidistant", matrix, [0] * 4).undistorted(picture)


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8", "bgr16", "yuv422", "bayer_rggb8"])
def test_cv_bridge_gives_the_same_picture(encoding):
    try:
        from cv_bridge import CvBridge
    except (ImportError, AttributeError):  # the second, when it was built for another NumPy
        pytest.skip("cv_bridge does not import here")
    samples = samples_of(encoding).astype("<u2") * 257 if encoding.endswith("16") else samples_of(encoding)
    message = CvBridge().cv2_to_imgmsg(np.ascontiguousarray(samples).reshape(HEIGHT, WIDTH, -1))
    message.encoding = encoding
    ours = decode_raw(message.data, WIDTH, HEIGHT, message.step, encoding, message.is_bigendian)
    np.testing.assert_allclose(ours[INSIDE].astype(int), CvBridge().imgmsg_to_cv2(message, "rgb8")[INSIDE], atol=2)


@pytest.mark.parametrize(
    ("model", "coefficients", "distorted"),
    [
        ("plumb_bob", [-0.3, 0, 0, 0], 0.7 * (1 - 0.3 * 0.49)),
        ("plumb_bob", [0, 0, 0, 0, 0, 0.3, 0, 0], 0.7 / (1 + 0.3 * 0.49)),
        ("equidistant", [0.1, 0, 0, 0, 0], np.arctan(0.7) * (1 + 0.1 * np.arctan(0.7) ** 2)),
        ("equidistant", [0, 0, 0, 0], np.arctan(0.7)),
        ("plumb_bob", [], 0.7),
        ("", [], 0.7),
    ],
)
@pytest.mark.parametrize(("binning", "left_px"), [(0, 0), (2, 0), (1, 40), (2, 40)])
def test_what_stock_drivers_send_as_a_lens_is_undone(model, coefficients, distorted, binning, left_px):
    step, roi_px = max(binning, 1), (left_px, 20, 320 - left_px, 200) if left_px else (0, 0, 0, 0)
    lens = Lens(320, 240, model, [200, 0, 160, 0, 200, 120, 0, 0, 1], coefficients, (binning, binning), roi_px)
    sensor = np.zeros((240, 320, 3), np.uint8)
    cv2.circle(sensor, (round(160 + 200 * distorted), 120), 2, (255, 255, 255), -1)
    picture = np.ascontiguousarray((sensor[20:220, left_px:] if left_px else sensor)[::step, ::step])
    mass = lens.undistorted(picture)[..., 0].sum(0)
    assert left_px + step * np.average(np.arange(len(mass)), weights=mass) == pytest.approx(300, abs=1.5)
