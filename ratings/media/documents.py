"""Rasterize a PDF, so that only pictures of its pages are served to voters."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from ratings.errors import ApplicationError
from ratings.media.limits import MediaLimits

OPEN_TIMEOUT_SECONDS, PAGE_TIMEOUT_SECONDS = 20, 3
_PDF_PROCESS_SCRIPT_PATH = Path(__file__).with_name("pdf_process.py")


def count_pages(path: Path, limits: MediaLimits) -> int:
    page_count = int(_run_pdf_process([path], OPEN_TIMEOUT_SECONDS))
    limits.check_page_count(page_count)
    return page_count


def render_pages(path: Path, target: Path, limits: MediaLimits) -> list[Path]:
    """Render each page of the PDF at `path` to a JPEG in the directory of `target`, and write a PDF of those
    JPEGs to `target`. Return the paths of the JPEGs.
    """
    page_count = count_pages(path, limits)
    _run_pdf_process([path, target], OPEN_TIMEOUT_SECONDS + PAGE_TIMEOUT_SECONDS * page_count)
    return [target.with_name(f"{page_index + 1}.jpg") for page_index in range(page_count)]


def _run_pdf_process(paths: list[Path], timeout_seconds: int) -> str:
    """Run pdf_process.py with `paths` as arguments, and return its standard output.

    A subprocess is used because PDFium is not thread-safe, and a small PDF can take hours to render.
    """
    command = [sys.executable, "-P", str(_PDF_PROCESS_SCRIPT_PATH), *map(str, paths)]
    try:
        process = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout_seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise ApplicationError(
            "The PDF takes too long to draw. Print it to a new PDF.", code="damaged"
        ) from None
    output = process.stdout.strip()
    if output == "locked":
        raise ApplicationError("The PDF is locked with a password. Save it again without one.", code="locked")
    if output.startswith("disk:"):
        error_number = int(output.removeprefix("disk:"))
        raise OSError(error_number, os.strerror(error_number))
    if output == "xfa":
        message = "The PDF is a dynamic XFA form. Open it in Adobe Reader and print it to a new PDF."
        raise ApplicationError(message, code="dynamic_form")
    if output.startswith("font:"):
        font_name = "".join(filter(str.isprintable, unquote(output.removeprefix("font:"))))
        raise ApplicationError(
            f"The PDF does not embed the font “{font_name}”, so some of its text cannot be drawn. "
            "Save it again with its fonts embedded, or as PDF/A.",
            code="missing_font",
        )
    if process.returncode:
        raise ApplicationError("The PDF is damaged or cut short.", code="damaged")
    return output
