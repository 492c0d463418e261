"""Update the translation catalogues from the source, and compile them: `python -m tests.catalogues`.

It needs no gettext programs. It lists the untranslated messages, and fails if there are any.
"""

import sys
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parents[1]
LOCALE = ROOT / "ratings" / "locale"
KEYWORDS = DEFAULT_KEYWORDS | {
    f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")
}
HEADERS = {"Language", "Plural-Forms", "MIME-Version", "Content-Type", "Content-Transfer-Encoding"}


class Catalogue(Catalog):
    """A catalogue without Babel's date and author headers, so that only messages change its file."""

    @Catalog.mime_headers.getter
    def mime_headers(self):
        return [(name, value) for name, value in super().mime_headers if name in HEADERS]


def extract_messages():
    """Return every translatable message in file order, as (context, text or (singular, plural))."""
    messages = {}
    for pattern in ("templates/**/*.html", "ratings/**/*.py", "facemash/**/*.py"):
        for path in sorted(ROOT.glob(pattern)):
            source = path.read_text("utf-8")
            if path.suffix == ".html":  # to Python's tokenizer, a template's indents are errors
                source = "\n".join(line.strip() for line in templatize(source).splitlines())
            elif "gettext" not in source:
                continue
            for _, text, _, context in extract("python", BytesIO(source.encode()), KEYWORDS):
                messages[context, text] = None
    return list(messages)


def get_po_path(language):
    return LOCALE / language / "LC_MESSAGES" / "django.po"


def read_catalogue(language):
    with get_po_path(language).open("rb") as file:
        return read_po(file, language, abort_invalid=True)


def build_updated_catalogue(language, strings):
    """Return a catalogue of `strings` with their existing translations in `language`."""
    old_catalogue = read_catalogue(language) if get_po_path(language).exists() else Catalog(language)
    new_catalogue = Catalogue(language, header_comment="", fuzzy=False)
    new_catalogue.mime_headers = [("Plural-Forms", old_catalogue.plural_forms)]
    for context, text in strings:
        existing = old_catalogue.get(text[0] if isinstance(text, tuple) else text, context)
        if existing and existing.id == text:
            new_catalogue.add(text, existing.string, context=context, user_comments=existing.user_comments)
        else:
            new_catalogue.add(
                text, ("",) * new_catalogue.num_plurals if isinstance(text, tuple) else "", context=context
            )
    return new_catalogue


def find_untranslated(catalogue):
    return [
        message.id
        for message in catalogue
        if message.id and not (all(message.string) if message.pluralizable else message.string)
    ]


def to_po_bytes(catalogue):
    file = BytesIO()
    write_po(file, catalogue, width=None)
    return file.getvalue().strip() + b"\n"


def to_mo_bytes(catalogue):
    file = BytesIO()
    write_mo(file, catalogue)
    return file.getvalue()


def list_languages():
    return sorted(directory.name for directory in LOCALE.iterdir() if directory.is_dir())


def main(new_languages):
    strings, missing_count = extract_messages(), 0
    for language in sorted({*list_languages(), *new_languages}):
        catalogue, path = build_updated_catalogue(language, strings), get_po_path(language)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_po_bytes(catalogue))
        path.with_suffix(".mo").write_bytes(to_mo_bytes(catalogue))
        missing = find_untranslated(catalogue)
        missing_count += len(missing)
        print(f"{path.relative_to(ROOT)}: {len(strings) - len(missing)} of {len(strings)} translated")
        for text in missing:
            print(f"  {text!r}")
    return 1 if missing_count else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
