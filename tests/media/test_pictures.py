"""Picture rendering: orientation, colour, metadata, sizes and resource limits."""

import csv
import io
import random
import struct
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from PIL import (
    ExifTags,
    GifImagePlugin,
    Image,
    ImageChops,
    ImageCms,
    ImageSequence,
    ImageStat,
    PngImagePlugin,
)

from ratings.errors import ApplicationError
from ratings.media import pictures
from ratings.media.picture_limits import ORGANISER_PICTURE_LIMITS, VISITOR_PICTURE_LIMITS
from ratings.media.pictures import render_picture
from tests.media.samples import build_picture, build_png_with_declared_size, encode_image, open_image

SIZES = (240, 800, 1600, 2560)


def render_to_image(data, size=800):
    return open_image(render_picture(data, [size]).files[size])


def compute_mean_difference(image, other):
    return max(ImageStat.Stat(ImageChops.difference(image.convert("RGB"), other.convert("RGB"))).mean)


def list_segment_types(data):
    """Return the JPEG markers or WebP chunk types in `data`, parsed without Pillow."""
    segment_types, offset = set(), 2 if data[:2] == b"\xff\xd8" else 12
    while data[:4] == b"RIFF" and offset < len(data):
        segment_types.add(data[offset : offset + 4])
        offset += 8 + (struct.unpack_from("<I", data, offset + 4)[0] + 1) // 2 * 2
    while data[:2] == b"\xff\xd8" and data[offset + 1] != 0xDA:
        segment_types.add(data[offset + 1])
        offset += 2 + struct.unpack_from(">H", data, offset + 2)[0]
    return segment_types


PIXEL_SEGMENT_TYPES = {0xE0, 0xDB, 0xC0, 0xC4, b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF"}


def get_frame_durations(image):
    return [frame.load() and frame.info["duration"] for frame in ImageSequence.Iterator(image)]


def test_sample_pictures_render_with_upright_dimensions_and_without_metadata(shared_data):
    rows = list(csv.DictReader((shared_data / "pictures.csv").read_text().splitlines()))
    assert len(rows) == 35
    for row in rows:
        result = render_picture((shared_data / "pictures" / row["file"]).read_bytes(), (240, 800))
        width, height = map(int, row["upright_size"].split("x"))
        scale = min(1, 800 / max(width, height))
        assert (result.width, result.height) == (round(width * scale), round(height * scale)), row["file"]
        is_animated = int(row["frames"]) > 1 and row["format"] not in ("MPO", "TIFF")
        for data in result.files.values():
            assert list_segment_types(data) <= PIXEL_SEGMENT_TYPES, row["file"]
            assert getattr(open_image(data), "is_animated", False) == is_animated, row["file"]
            if row["transparency"] == "1" and not is_animated:
                assert open_image(data).getchannel("A").getextrema()[0] == 0, row["file"]


@pytest.mark.parametrize("orientation", [0, 2, 3, 4, 5, 6, 7, 8])
def test_picture_with_any_exif_orientation_renders_upright(shared_data, orientation):
    upright, reoriented = (
        render_to_image((shared_data / f"pictures/Landscape_{n}.jpg").read_bytes(), 240)
        for n in (1, orientation)
    )
    assert compute_mean_difference(upright, reoriented) < 3


def test_hdr_picture_is_tone_mapped_close_to_reference_sdr_picture(shared_data):
    hdr = (shared_data / "pictures/seine_hdr_rec2020.avif").read_bytes()
    sdr = Image.open(shared_data / "pictures/seine_sdr_gainmap_srgb.jpg")
    assert (
        compute_mean_difference(render_to_image(hdr), sdr)
        < 15
        < compute_mean_difference(open_image(hdr), sdr)
    )


@pytest.mark.parametrize("name", ["xmp_test.jpg", "icc_profile_big.jpg"])
def test_icc_profile_is_converted_to_srgb(shared_data, name):
    source = Image.open(shared_data / "pictures" / name)
    profile = io.BytesIO(source.info["icc_profile"])
    expected = ImageCms.profileToProfile(source, profile, ImageCms.createProfile("sRGB"))
    result = render_to_image((shared_data / "pictures" / name).read_bytes())
    means = [ImageStat.Stat(image).mean for image in (result, expected, source)]
    assert means[0] == pytest.approx(means[1], abs=0.6)
    assert means[0] != pytest.approx(means[2], abs=0.6)


def test_display_p3_cicp_chunk_is_converted_to_srgb():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    # CSS Color 4: sRGB red is color(display-p3 0.9175 0.2003 0.1386).
    result = render_to_image(build_picture((234, 51, 35), image_format="PNG", pnginfo=chunks))
    assert result.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=2)


@pytest.mark.parametrize(
    ("chunk_values", "stored", "expected"),
    [
        ({b"gAMA": [100_000]}, (55, 55, 55), (128, 128, 128)),  # sRGB's 128 is 21.6% of the light
        ({b"gAMA": [45_455]}, (9, 9, 9), (9, 9, 9)),
        ({b"gAMA": [0]}, (55, 55, 55), (55, 55, 55)),
        ({b"gAMA": [1]}, (55, 55, 55), (55, 55, 55)),  # an invalid gamma, which would render black
        (
            {b"gAMA": [45_471], b"cHRM": [31_270, 32_900, 64_000, 33_000, 21_000, 71_000, 15_000, 6000]},
            (219, 0, 0),
            (255, 0, 0),
        ),
    ],
)
def test_png_gamma_and_primaries_are_converted_to_srgb(chunk_values, stored, expected):
    chunks = PngImagePlugin.PngInfo()
    for name, numbers in chunk_values.items():
        chunks.add(name, b"".join(number.to_bytes(4) for number in numbers))
    assert render_to_image(build_picture(stored, image_format="PNG", pnginfo=chunks)).getpixel(
        (5, 5)
    ) == pytest.approx(expected, abs=1)


def test_exif_adobe_rgb_is_converted_to_srgb():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    # CSS Color 4: sRGB red is color(a98-rgb 0.8586 0 0).
    result = render_to_image(build_picture((219, 0, 0), exif=exif, quality=100))
    assert result.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_16_bit_greyscale_picture_is_scaled_to_8_bits_instead_of_clipped(image_format):
    assert render_to_image(encode_image(Image.new("I;16", (8, 8), 0x4040), image_format)).getpixel(
        (1, 1)
    ) == (64, 64, 64)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "F"])
def test_white_pixel_stays_white_for_every_image_mode(mode):
    image = Image.new("F", (900, 9), 1) if mode == "F" else Image.new("RGB", (900, 9), "white").convert(mode)
    assert render_to_image(encode_image(image, "TIFF")).getpixel((3, 3)) == (255, 255, 255)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_exif_rotation_is_applied_once_and_metadata_is_stripped_for_every_picture_format(image_format):
    image = Image.new("RGB", (128, 64), "blue")
    image.paste("red", (0, 0, 64, 64))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "secret"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    data = render_picture(
        encode_image(image, image_format, exif=exif.tobytes(), comment="secret", xmp=b"secret"), [240]
    ).files[240]
    assert open_image(data).size == (64, 128)
    assert open_image(data).getpixel((32, 10)) == pytest.approx((255, 0, 0), abs=8)
    assert list_segment_types(data) <= PIXEL_SEGMENT_TYPES


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP"])
def test_picture_renders_when_metadata_is_malformed(image_format):
    assert render_to_image(
        build_picture(image_format=image_format, exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    ).size == (60, 40)


@pytest.mark.parametrize(
    ("size", "expected_sizes"),
    [
        ((100, 50), {240: (100, 50)}),
        ((400, 800), {240: (120, 240), 800: (400, 800)}),
        ((801, 400), {240: (240, 120), 800: (800, 400), 1600: (801, 400)}),
        ((6000, 2), {240: (240, 1), 800: (800, 1), 1600: (1600, 1), 2560: (2560, 1)}),
    ],
)
def test_rendered_picture_is_never_larger_than_original(size, expected_sizes):
    files = render_picture(build_picture(size=size), SIZES).files
    assert {size: open_image(data).size for size, data in files.items()} == expected_sizes


def test_small_rgba_picture_renders_with_identical_colours_and_transparency():
    logo = Image.new("RGBA", (50, 50))
    logo.paste((17, 99, 203, 255), (10, 10, 40, 40))
    assert render_to_image(encode_image(logo)).tobytes() == logo.tobytes()


@pytest.mark.parametrize(
    ("image_format", "options", "loop"),
    [
        ("GIF", {"loop": 0}, 0),
        ("GIF", {}, 1),
        ("GIF", {"loop": 2}, 3),
        ("PNG", {}, 0),
        ("WEBP", {"loop": 2}, 2),
    ],
)
def test_rendered_animation_keeps_frame_durations_and_loop_count(image_format, options, loop):
    first, *rest = (Image.new("RGB", (300, 30), colour) for colour in ("red", "lime", "blue"))
    result = render_to_image(
        encode_image(
            first, image_format, save_all=True, append_images=rest, duration=[50, 200, 70], **options
        ),
        240,
    )
    assert result.info["loop"] == loop
    assert get_frame_durations(result) == [50, 200, 70]
    assert result.convert("RGB").getpixel((5, 5)) == pytest.approx((0, 0, 255), abs=8)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "not_a_picture"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not_a_picture"),
        (build_picture(image_format="EPS"), "not_a_picture"),
        (build_picture(size=(600, 400))[:1500], "damaged"),
    ],
    ids=["empty", "svg", "postscript", "cut"],
)
def test_empty_svg_postscript_or_truncated_picture_is_rejected_with_error_code(data, code):
    with pytest.raises(ApplicationError) as error:
        render_picture(data, SIZES)
    assert error.value.code == code


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("image_format", pictures.FORMATS)
def test_corrupted_file_renders_or_raises_application_error(image_format):
    rng, data, rejected_count = random.Random(1), build_picture(image_format=image_format), 0
    for _ in range(40):
        damaged = bytearray(data)
        damaged[rng.randrange(min(len(data), 300))] = rng.randrange(256)
        try:
            result = render_picture(
                bytes(damaged[: rng.choice([None, 90])]),
                [240],
                replace(VISITOR_PICTURE_LIMITS, max_pixels=10**6),
            )
            assert open_image(result.files[240]).size == (result.width, result.height)
        except ApplicationError:
            rejected_count += 1
    assert rejected_count


@pytest.mark.parametrize(
    ("limit_overrides", "code"),
    [
        ({"max_bytes": 50}, "too_many_bytes"),
        ({"max_frames": 2}, "too_many_frames"),
        ({"max_pixels": 299}, "too_many_pixels"),
    ],
)
def test_picture_exceeding_byte_frame_or_pixel_limit_is_rejected_before_decoding(
    limit_overrides, code, monkeypatch
):
    first, *rest = (Image.new("RGB", (10, 10), colour) for colour in ("red", "lime", "blue"))
    data = encode_image(first, "GIF", save_all=True, append_images=rest)
    assert (
        render_picture(
            data, SIZES, replace(ORGANISER_PICTURE_LIMITS, max_bytes=len(data), max_frames=3, max_pixels=300)
        ).width
        == 10
    )
    monkeypatch.setattr(pictures, "_decode_frames", lambda *args: pytest.fail("decoded"))
    with pytest.raises(ApplicationError) as error:
        render_picture(data, SIZES, replace(ORGANISER_PICTURE_LIMITS, **limit_overrides))
    assert error.value.code == code


def test_gif_exceeding_frame_limit_is_rejected_without_counting_all_frames(monkeypatch):
    gif = build_picture(size=(1, 1), image_format="GIF")
    frame = gif[gif.index(b",") : -1]
    assert render_picture(gif[:-1] + frame * 499 + b";", [240], VISITOR_PICTURE_LIMITS).width == 1
    monkeypatch.setattr(
        GifImagePlugin.GifImageFile, "n_frames", property(lambda self: pytest.fail("counted"))
    )
    with pytest.raises(ApplicationError, match="500 frames"):
        render_picture(gif[:-1] + frame * 100_000 + b";", [240], VISITOR_PICTURE_LIMITS)


def test_jpeg_with_too_many_scans_is_rejected():
    jpeg = build_picture(progressive=True)
    assert render_to_image(jpeg).size == (60, 40)
    with pytest.raises(ApplicationError, match="damaged"):
        render_picture(jpeg[:-2] + jpeg[jpeg.rindex(b"\xff\xda") : -2] * 1000 + jpeg[-2:], SIZES)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_decompression_bombs_are_rejected_within_a_memory_limit(tmp_path):
    (tmp_path / "a.png").write_bytes(build_png_with_declared_size(16_000, 16_000))
    gif = build_picture(image_format="GIF")
    (tmp_path / "b.gif").write_bytes(gif[:6] + b"\xff\xff\xff\xff" + gif[10:])
    script = """
import pathlib, resource
from ratings.errors import ApplicationError
from ratings.media.pictures import render_picture
resource.setrlimit(resource.RLIMIT_AS, (300_000_000, 300_000_000))
for path in pathlib.Path(input()).iterdir():
    try:
        render_picture(path.read_bytes(), [240])
    except ApplicationError as error:
        print(error.code)
"""
    process = subprocess.run(
        [sys.executable, "-c", script], input=str(tmp_path), capture_output=True, text=True
    )
    assert process.stdout.split() == ["too_many_pixels"] * 2, process.stderr


def test_render_picture_waits_until_shared_pixel_budget_is_released():
    thread = threading.Thread(target=render_picture, args=(build_picture(), SIZES))
    with pictures._pixel_budget.reserve_pixels(ORGANISER_PICTURE_LIMITS.max_pixels - 100):
        thread.start()
        thread.join(0.2)
        assert thread.is_alive()
    thread.join(60)
    assert not thread.is_alive()


@pytest.mark.parametrize(("mode", "value"), [("F", 64 / 255), ("F", 64), ("I", 64), ("I", 0x4040)])
def test_32_bit_greyscale_picture_is_scaled_to_8_bits_from_its_inferred_value_range(mode, value):
    assert render_to_image(encode_image(Image.new(mode, (8, 8), value), "TIFF")).getpixel((1, 1)) == (
        64,
        64,
        64,
    )


@pytest.mark.parametrize("image_format", ["PNG", "BMP", "TIFF", "JPEG"])
def test_noisy_picture_renders_with_expected_dimensions_at_every_output_size(image_format):
    noise = Image.frombytes("RGB", (800, 600), random.Random(0).randbytes(800 * 600 * 3))
    grainy = noise.point(lambda value: value // 8 + 224 * (value % 2))
    files = render_picture(encode_image(grainy, image_format), SIZES).files
    assert {size: open_image(data).size for size, data in files.items()} == {240: (240, 180), 800: (800, 600)}


@pytest.mark.parametrize(
    ("keyword", "megabytes", "is_compressed"),
    [
        ("parameters", 2, True),
        ("XML:com.adobe.xmp", 2, True),
        ("XML:com.adobe.xmp", 9, True),
        ("a", 70, False),
    ],
)
def test_png_with_large_text_chunks_keeps_pixels_and_orientation(keyword, megabytes, is_compressed):
    text_chunks, exif = PngImagePlugin.PngInfo(), Image.Exif()
    text_chunks.add_itxt(keyword, "x" * megabytes * 10**6, zip=is_compressed)
    exif[ExifTags.Base.Orientation] = 6
    text_chunks.add_text("Raw profile type exif", f"\nexif\n0\n{exif.tobytes().hex()}", zip=True)
    result = render_to_image(
        build_picture(image_format="PNG", pnginfo=text_chunks, icc_profile=bytes(megabytes % 10 * 10**6))
    )
    assert (result.size, result.getpixel((5, 5))) == ((40, 60), (255, 0, 0))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_resizing_picture_in_bands_gives_same_pixels_as_single_resize(mode, monkeypatch):
    monkeypatch.setattr(pictures, "_BAND_PIXELS", 7000)
    noise = Image.frombytes(mode, (300, 200), random.Random(0).randbytes(300 * 200 * len(mode)))
    assert pictures._resize_frame(noise, (90, 60)) == noise.resize((90, 60), Image.Resampling.LANCZOS)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_concurrent_renders_of_transparent_pictures_use_peak_memory_of_one_render():
    script = """
import pathlib, re, sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from ratings.media.picture_limits import VISITOR_PICTURE_LIMITS
from ratings.media.pictures import render_picture
def get_peak_mb():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) // 1000
data, before = sys.stdin.buffer.read(), get_peak_mb()
with ThreadPoolExecutor(4) as pool:
    limits = replace(VISITOR_PICTURE_LIMITS, max_pixels=16 * 10**6)
    list(pool.map(lambda _: render_picture(data, [800], limits), range(4)))
print(get_peak_mb() - before)
"""
    data = encode_image(Image.new("RGBA", (4000, 4000), (9, 9, 9, 128)), compress_level=1)
    growth_mb = int(subprocess.check_output([sys.executable, "-c", script], input=data))
    assert 64 < growth_mb < 3 * 64  # one picture is 64 MB, and each thread retains some memory
