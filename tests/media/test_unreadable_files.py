"""Raw files and PDFs are shown as submitted or refused by name, and no file aborts an import."""

import io

import pytest
import rawpy

from ratings.errors import ApplicationError
from ratings.importing.items.importer import Upload, import_items
from ratings.media import camera_raw, documents, recordings, sources, store, texts
from ratings.media.ingestion import ingest_file
from ratings.media.limits import VISITOR_LIMITS
from tests.features.culling.sample_photos import build_dng, build_scene_image, encode_jpeg
from tests.media.recordings import build_audio, build_pdf
from tests.media.samples import build_picture, build_zip, open_image
from tests.media.test_recordings import ingest_bytes

HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"


def build_cid_font(encoding, ordering):
    """Return a composite font without a font program."""
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/Unembedded/Encoding/{encoding}/DescendantFonts[<</Type/Font"
        f"/Subtype/CIDFontType2/BaseFont/Unembedded/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})"
        "/Supplement 0>>/FontDescriptor<</Type/FontDescriptor/FontName/Unembedded/Flags 4>>>>]>>"
    )


def build_text_pdf(font=HELVETICA, text="(Essay) Tj", *, catalog="", in_form_field=False):
    content, resources = f"BT /F 20 Tf 20 40 Td {text} ET", f"/Resources<</Font<</F {font}>>>>"
    field = "/Annots[<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/F 4/Rect[0 0 300 100]/AP<</N 4 0 R>>>>]"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]{resources}"
        f"{field if in_form_field else '/Contents 4 0 R'}>>",
        f"<</Subtype/Form/BBox[0 0 300 100]{resources}/Length {len(content)}>>stream\n{content}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{pdf_object}\nendobj\n" for number, pdf_object in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def import_zip(board, files):
    return import_items(board, Upload("all.zip", io.BytesIO(build_zip(files))))


@pytest.mark.parametrize("error", [NotImplementedError, MemoryError, OSError("encoder error -2")])
@pytest.mark.parametrize(
    ("module", "function_name", "name", "build"),
    [
        (rawpy, "imread", "bad.dng", lambda: build_dng(None)),
        (recordings, "convert_recording", "bad.wav", build_audio),
        (documents, "render_pages", "bad.pdf", build_pdf),
        (texts, "parse_text_file", "bad.txt", lambda: b"Once"),
    ],
)
def test_decoder_exception_rejects_only_the_file_that_raised_it(
    make_board, monkeypatch, module, function_name, name, build, error
):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(module, function_name, raise_error)
    summary = import_zip(make_board(items=0), {name: build(), "good.jpg": build_picture()})
    assert (summary.added, [name for name, _ in summary.refused]) == (1, [name])


def test_camera_raw_sample_with_h265_preview_is_rejected_and_other_file_in_zip_is_imported(
    make_board, shared_data
):
    files = {"a.CR3": (shared_data / "media/h265-preview.CR3").read_bytes(), "b.jpg": build_picture()}
    summary = import_zip(make_board(items=0), files)
    assert (summary.added, [name for name, _ in summary.refused]) == (1, ["a.CR3"])


def test_raw_file_is_decoded_from_sensor_data_when_preview_format_is_unsupported(monkeypatch):
    class RawWithH265Preview(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb type: 4")

    def open_raw(file):
        (raw := RawWithH265Preview()).open_buffer(file)
        return raw

    monkeypatch.setattr(rawpy, "imread", open_raw)
    assert open_image(camera_raw.get_preview(build_dng(encode_jpeg(build_scene_image(1))))).size == (48, 32)


def test_raw_file_is_decoded_from_sensor_data_when_preview_is_only_a_thumbnail():
    assert open_image(
        camera_raw.get_preview(build_dng(encode_jpeg(build_scene_image(1, size=(36, 24))), orientation=6))
    ).size == (
        32,
        48,
    )


@pytest.mark.parametrize(
    "document",
    [
        build_text_pdf(build_cid_font("UniJIS-UCS2-H", "Japan1"), "<E123E124> Tj"),  # private use: in no font
        build_text_pdf(build_cid_font("UniJIS-UCS2-H", "Japan1"), "<E123E124> Tj", in_form_field=True),
        build_text_pdf(
            build_cid_font("Identity-H", "Identity"), "<00240025> Tj"
        ),  # glyph IDs of the missing font
    ],
    ids=["page", "form field", "glyph IDs"],
)
def test_pdf_needing_unavailable_font_is_rejected_at_upload_with_font_name_in_error(document):
    source = sources.from_stream("a.pdf", io.BytesIO(document))
    with pytest.raises(ApplicationError, match="font “Unembedded”") as error:
        ingest_file(source, store.FileSaver(dry_run=False), VISITOR_LIMITS, defer=True)
    assert error.value.code == "missing_font"


@pytest.mark.parametrize(
    "document",
    [
        build_text_pdf(
            "<</Type/Font/Subtype/TrueType/BaseFont/Calibri/Encoding/WinAnsiEncoding>>",
            r"(Caf\351\240\223co-\255op\224 \226 \200 \225\t\205 \256\275) Tj "
            "0 -20 Td (co-) Tj 0 -20 Td (op) Tj",
        ),
        build_text_pdf("<</Type/Font/Subtype/Type1/BaseFont/Symbol>>", r"(abg \345\362) Tj"),
        build_text_pdf("<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>", "(4 8 l) Tj"),
        build_text_pdf(text=r"(\256rst \257oor) Tj"),
        build_text_pdf(build_cid_font("Identity-H", "Identity"), "3 Tr <00240025> Tj"),
        build_text_pdf(catalog="/AcroForm<</Fields[]/XFA 4 0 R>>"),
    ],
    ids=["substituted font", "symbols", "dingbats", "ligatures", "invisible OCR text", "static XFA form"],
)
def test_pdf_with_substitutable_fonts_invisible_text_or_static_xfa_form_is_accepted(document):
    assert ingest_bytes("a.pdf", document)[0]["media"].endswith("-1.pdf")


def test_pdf_with_dynamic_xfa_form_is_rejected():
    with pytest.raises(ApplicationError, match="dynamic XFA form"):
        ingest_bytes("a.pdf", build_text_pdf(catalog="/NeedsRendering true/AcroForm<</Fields[]/XFA 4 0 R>>"))


def test_sample_pdf_with_xfa_form_is_rejected(shared_data):
    with pytest.raises(ApplicationError, match="dynamic XFA form"):
        ingest_bytes("a.pdf", (shared_data / "media/xfa-form.pdf").read_bytes())


def test_sample_pdf_with_unembedded_japanese_font_renders_its_text_or_is_rejected_with_font_name(shared_data):
    try:
        fields, _ = ingest_bytes("a.pdf", (shared_data / "media/font-not-embedded.pdf").read_bytes())
    except ApplicationError as error:
        assert "HeiseiMin-W3" in str(error)  # noqa: PT017 - the outcome depends on the installed fonts
    else:
        japanese_line = open_image(store.read_picture(fields["picture"], 800)).crop((40, 120, 280, 165))
        assert japanese_line.convert("L").getextrema()[0] < 100
