"""Builds and edits XMP sidecar files, from which photo programs read a picture's star rating."""

import io
import os
from pathlib import Path
from xml.dom import minidom
from xml.parsers.expat import ExpatError
from zipfile import ZIP_DEFLATED, ZipFile

from ratings.errors import ApplicationError
from ratings.features.culling.winners import Winner, get_sidecar_names
from ratings.media.sources import parse_file_url

_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XMP_NAMESPACE = "http://ns.adobe.com/xap/1.0/"
_XMP_TEMPLATE = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Facemash">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{stars}"/>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""


def build_sidecar(winner: Winner) -> bytes:
    return _XMP_TEMPLATE.format(stars=winner.stars).encode()


def find_sidecar(path: Path) -> Path | None:
    """Return `path` or its `.XMP` variant, whichever exists as a file, or None if neither exists."""
    return next(filter(os.path.isfile, (path, path.with_suffix(".XMP"))), None)


def set_rating(packet: bytes, stars: int) -> bytes:
    """Return the XMP `packet` with `xmp:Rating` set to `stars`, and every other property unchanged."""
    try:
        document = minidom.parseString(packet)
    except (ExpatError, LookupError, ValueError) as error:
        raise ApplicationError(f"It is not valid XML ({error}).") from error
    rdf_elements = document.getElementsByTagNameNS(_RDF_NAMESPACE, "RDF")
    descriptions = [
        element
        for element in document.getElementsByTagNameNS(_RDF_NAMESPACE, "Description")
        if element.parentNode in rdf_elements  # a nested description is a structure within another property
    ]
    if not descriptions:
        raise ApplicationError("It has no rdf:Description element.")
    for description in descriptions:
        if description.hasAttributeNS(_XMP_NAMESPACE, "Rating"):
            description.removeAttributeNS(_XMP_NAMESPACE, "Rating")
        for element in description.getElementsByTagNameNS(_XMP_NAMESPACE, "Rating"):
            if element.parentNode is description:
                description.removeChild(element)
    descriptions[0].setAttribute("xmlns:xmp", _XMP_NAMESPACE)
    descriptions[0].setAttribute("xmp:Rating", str(stars))
    return "\n".join(node.toxml() for node in document.childNodes).encode() + b"\n"


def find_existing_sidecar_names(winner: Winner) -> set[str]:
    """Return the names of the sidecars that the originals of `winner` already have on this machine."""
    return {
        name
        for path, original in winner.files.items()
        if original.location
        for name, sidecar_path in zip(
            get_sidecar_names(path), get_sidecar_names(str(parse_file_url(original.location))), strict=False
        )
        if os.path.lexists(sidecar_path) or find_sidecar(Path(sidecar_path))
    }


def build_sidecar_zip(winners: list[Winner], root_directory: str) -> bytes:
    """Return a zip of XMP sidecars for the original files of `winners`, omitting sidecars that already exist.

    Archive paths mirror the imported paths under `root_directory`, so that extraction overwrites no file.
    """
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for winner in winners:
            names = {name for path in winner.files for name in get_sidecar_names(path)}
            for name in sorted(names - find_existing_sidecar_names(winner)):
                archive.writestr(f"{root_directory}/{name}", build_sidecar(winner))
    return file.getvalue()
