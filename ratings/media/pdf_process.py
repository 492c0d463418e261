"""Subprocess script: `pdf_process.py SOURCE [TARGET]` validates a PDF and prints its page count.

With TARGET, it also rasterizes the pages. On failure it exits with 1 and prints `locked`, `xfa`, `font:NAME`
or `disk:ERRNO`, which documents.py parses.
"""

import io
import re
import resource
import sys
import unicodedata
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pypdfium2 as pdfium

PAGE_WIDTH, MAX_PAGE_HEIGHT = 1600, 6400  # pixels
MAX_MEMORY_BYTES = 2 << 30
QUICK_CHECK_PAGE_COUNT = 30  # without TARGET, only so many pages are checked for missing fonts
_CREATION_DATE = re.compile(rb"/CreationDate\s*\([^)]*\)")
_BLANK_CATEGORIES = ("Zs", "Zl", "Zp", "Cc", "Cf")  # Unicode's spaces, controls and format characters
_INVISIBLE_MODES = (pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.raw.FPDF_TEXTRENDERMODE_CLIP)


def rasterize_document(document: Any, target: Path) -> None:
    """Write a JPEG per page beside `target`, and a PDF of those JPEGs to `target`.

    Files are encoded in memory first, because Pillow and PDFium do not report a failed write reliably.
    """
    output_document = pdfium.PdfDocument.new()
    for page_number, page in enumerate(document, 1):
        width, height = page.get_size()
        path, jpeg = target.with_name(f"{page_number}.jpg"), io.BytesIO()
        bitmap = page.render(min(PAGE_WIDTH / width, MAX_PAGE_HEIGHT / height))
        bitmap.to_pil().convert("RGB").save(jpeg, "JPEG", quality=80)
        path.write_bytes(jpeg.getvalue())
        page.close()
        picture = pdfium.PdfImage.new(output_document)
        picture.load_jpeg(path, inline=True)
        picture.set_matrix(pdfium.PdfMatrix().scale(width, height))
        output_page = output_document.new_page(width, height)
        output_page.insert_obj(picture)
        output_page.gen_content()
    output_document.save(output := io.BytesIO())
    target.write_bytes(_CREATION_DATE.sub(lambda match: b" " * len(match[0]), output.getvalue()))


def find_missing_font(document: Any, page_index: int) -> str | None:
    """Return the name of a font that is not embedded and whose substitute cannot draw the page's text.

    The page is flattened, so that the text of its form fields and annotations is checked too.
    """
    page = document[page_index]
    pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    page.close()
    page = document[page_index]  # flattening takes effect when the page is loaded again
    try:
        text_page = page.get_textpage()
        for index in range(text_page.count_chars()):
            if _is_glyph_missing(text_page, index):
                return str(text_page.get_textobj(index).get_font().get_base_name())
        return None
    finally:
        page.close()


def _is_glyph_missing(text_page: Any, index: int) -> bool:
    pdfium_api = pdfium.raw
    text_object = pdfium_api.FPDFText_GetTextObject(text_page, index)
    if not text_object or pdfium_api.FPDFFont_GetIsEmbedded(pdfium_api.FPDFTextObj_GetFont(text_object)):
        return False
    if pdfium_api.FPDFText_IsGenerated(text_page, index):
        return False
    if pdfium_api.FPDFTextObj_GetTextRenderMode(text_object) in _INVISIBLE_MODES:  # such as a scan's OCR text
        return False
    code_point = min(pdfium_api.FPDFText_GetUnicode(text_page, index), sys.maxunicode)
    if unicodedata.category(chr(code_point)) in _BLANK_CATEGORIES:
        return False
    if pdfium_api.FPDFText_HasUnicodeMapError(text_page, index):
        return True  # the code means something only in the missing font
    return not pdfium_api.FPDFFont_GetGlyphPath(pdfium_api.FPDFTextObj_GetFont(text_object), code_point, 12)


def main(source: str, target: str = "") -> int:
    if sys.platform == "linux":  # macOS has the limit, and refuses to set it
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        document = pdfium.PdfDocument(source)
        if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:  # its pages are only a placeholder
            print("xfa")
            return 1
        document.init_forms()  # so that filled-in fields are drawn; this build runs no scripts
        if target:
            rasterize_document(document, Path(target))
        for page_index in range(len(document))[: None if target else QUICK_CHECK_PAGE_COUNT]:
            if (font_name := find_missing_font(document, page_index)) is not None:
                print(f"font:{quote(font_name[:100])}")
                return 1
    except pdfium.PdfiumError as error:
        print("locked" if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD else "")
        return 1
    except OSError as error:
        print(f"disk:{error.errno}" if error.errno else "")
        return 1
    print(len(document))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
