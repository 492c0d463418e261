"""Importing 12-megapixel JPEGs, against a plain Pillow loop that writes the same sizes.

python -m tests.benchmarks.pictures [--pictures 48] [--rounds 3]

The product's time is the whole `facemash import_items` command: start-up, hashing, syncing and the database.
The loop has no start-up, does not sync, and resizes with `thumbnail`'s default filter.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ratings.media.parallel import count_cores
from ratings.media.pictures import JPEG_OPTIONS

SIZES = (240, 800, 1600, 2560)
TARGET_SPEEDUP = 2


def write_photographs(directory, count):
    """Write `count` JPEGs with detail at every scale. Every third has a rotated Exif orientation."""
    rng = np.random.default_rng(1)
    scene = Image.new("RGB", (4032, 3024))
    for width, share in ((8, 1), (64, 0.3), (504, 0.15), (4032, 0.06)):
        noise = Image.fromarray(rng.integers(0, 256, (width * 3 // 4, width, 3), dtype=np.uint8))
        scene = Image.blend(scene, noise.resize(scene.size, Image.Resampling.BICUBIC), share)
    for n in range(count):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6 if n % 3 == 0 else 1
        exif[ExifTags.Base.ImageNumber] = n
        scene.save(directory / f"{n}.jpg", quality=92, exif=exif)


def run_pillow_baseline(directory, output_directory):
    for path in directory.iterdir():
        image = ImageOps.exif_transpose(Image.open(path))
        for size in SIZES:
            copy = image.copy()
            copy.thumbnail((size, size))
            copy.save(output_directory / f"{path.stem}-{size}.jpg", **JPEG_OPTIONS)


def run_facemash(data_directory, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("FACEMASH_")}
    command = [sys.executable, Path(__file__).parents[2] / "manage.py", *arguments]
    subprocess.run(command, env=env | {"FACEMASH_DATA": str(data_directory)}, check=True, capture_output=True)


def time_call(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def list_picture_sizes(directory):
    return sorted(Image.open(path).size for path in directory.rglob("*.jpg"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    baseline_times, import_times = [], []
    with tempfile.TemporaryDirectory() as photographs:
        directory = Path(photographs)
        write_photographs(directory, options.pictures)
        megabytes = (directory / "0.jpg").stat().st_size / 1e6
        for _ in range(options.rounds):
            with (
                tempfile.TemporaryDirectory() as output_directory,
                tempfile.TemporaryDirectory() as data_directory,
            ):
                run_facemash(data_directory, "create_board", "bench")
                baseline_times.append(time_call(run_pillow_baseline, directory, Path(output_directory)))
                import_times.append(
                    time_call(run_facemash, data_directory, "import_items", "bench", directory)
                )
                assert list_picture_sizes(Path(data_directory)) == list_picture_sizes(
                    Path(output_directory)
                ), "the two did not write the same sizes"
    ratio = statistics.median(
        baseline_time / import_time
        for baseline_time, import_time in zip(baseline_times, import_times, strict=True)
    )
    print(f"{options.pictures} JPEGs of 12 megapixels and {megabytes:.1f} MB, on {count_cores()} cores")
    print(f"plain Pillow loop  {options.pictures / statistics.median(baseline_times):5.1f} pictures/s")
    print(f"import_items       {options.pictures / statistics.median(import_times):5.1f} pictures/s")
    print(
        f"ratio              {ratio:5.2f}  target: {TARGET_SPEEDUP} or more,"
        f" {'met' if ratio >= TARGET_SPEEDUP else 'MISSED'}"
    )


if __name__ == "__main__":
    main()
