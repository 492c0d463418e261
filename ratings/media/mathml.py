"""Convert a TeX formula to sanitized MathML, with no links, inline styles or dropped content."""

import re
import unicodedata
from collections import Counter
from functools import cache
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from math_core import LatexError, LatexToMathML

MAX_FORMULA_LENGTH = 5000
# math-core recurses in native code for each command and group. 4,000 levels overflow a 2 MB stack.
MAX_COMMAND_AND_GROUP_COUNT = 400
MAX_ELEMENT_DEPTH = 40
MAX_UNSPLIT_LENGTH = 16  # rendered characters

_COMMAND_OR_GROUP = re.compile(r"\\[A-Za-z]+|\{")
_CONTROL_SYMBOL = re.compile(r"\\[^A-Za-z]")
_COMMENT_OR_MACRO = re.compile(r"[%#]|\\(?:(?:re)?newcommand|providecommand|[egx]?def|let|DeclareMath)")
_ROW_SPACING = re.compile(r"(?<=\\\\)\[-?[\d.]+(?:pt|em|ex|mm|cm)\]")
_SPLIT_ENVIRONMENT = re.compile(r"(\\begin|\\end)\{split\}")
_ROW_SEPARATOR = re.compile(r"\\\\(?!\s*(?:\\hline\s*)?(?:\\end\b|$))")
_TEX_MARKUP_PATTERN = re.compile(
    r"\\begin\{(?:array|subarray|alignat\*?|alignedat)\}\{[^{}]*\}"
    r"|\\(?:begin|end|hspace)\{[^{}]*\}|\\[A-Za-z]+|\\."
)

# Anything else (links, ids, colours, phantoms, overlaps) rejects the formula.
_ALLOWED_TAGS = {
    *("math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mprescripts", "mroot"),
    *("mrow", "mspace", "msqrt", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder"),
    *("munderover", "b", "code", "em", "i", "s", "span", "u"),
}
_ALLOWED_ATTRIBUTES = {
    *("accent", "accentunder", "class", "display", "displaystyle", "form", "largeop", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "notation", "rspace", "scriptlevel"),
    *("stretchy", "symmetric", "width"),
}
_STYLED_NOTATIONS = {"box", "downdiagonalstrike", "updiagonalstrike"}  # content.css draws these enclosures
_ALLOWED_VALUE = re.compile(r"[a-z -]+|\d(?:\.\d+)?(?:r?em|ex)?")
# The content security policy refuses style attributes, so each declaration maps to a class in content.css.
_CLASS_BY_DECLARATION = {
    "text-align:left": "align-left",
    "text-align:right": "align-right",
    "padding-left:0": "flush-left",
    "padding-right:0": "flush-right",
    "padding-left:1em": "padded-left",
    "border-top:0.05emsolidcurrentcolor": "rule-top",
    "border-bottom:0.05emsolidcurrentcolor": "rule-bottom",
    "border-left:0.05emsolidcurrentcolor": "rule-left",
    "border-right:0.05emsolidcurrentcolor": "rule-right",
}
_COSMETIC_PROPERTY = re.compile(r"justify-items|margin-left|math-shift|padding-\w+|width")
_LINE_BREAK_OPERATORS = {*"=≠≈≡<>≤≥→⇒⟹⇔⟺+"}


def convert_to_mathml(tex: str, *, display: bool) -> str | None:
    """Return `tex` as MathML markup, or None if it cannot be typeset completely.

    A long formula is split into several `math` elements, so that lines can wrap between them.
    """
    if (
        len(tex) > MAX_FORMULA_LENGTH
        or len(_COMMAND_OR_GROUP.findall(tex)) > MAX_COMMAND_AND_GROUP_COUNT
        or _COMMENT_OR_MACRO.search(_CONTROL_SYMBOL.sub(" ", tex))
    ):
        return None
    tex = _SPLIT_ENVIRONMENT.sub(r"\1{aligned}", _ROW_SPACING.sub("", tex))  # math-core supports neither
    try:
        root = _parse_tex(tex, display=display)
        if _has_missing_rows(root, tex):  # math-core ignores a row separator outside an environment
            root = _parse_tex(rf"\begin{{gathered}}{tex}\end{{gathered}}", display=display)
    except LatexError, ParseError:
        return None
    if not _sanitize_element(root) or _has_missing_rows(root, tex) or _has_missing_characters(root, tex):
        return None
    return "".join(tostring(part, "unicode", short_empty_elements=False) for part in _split_formula(root))


@cache
def _get_converter() -> LatexToMathML:
    macros = {"substack": r"\begin{subarray}{c}#1\end{subarray}"}
    return LatexToMathML(macros=macros, fancy_error=False, allow_unreliable_rendering=True)


def _parse_tex(tex: str, *, display: bool) -> Element:
    mathml = _get_converter().convert_with_local_state(tex, displaystyle=display)
    root = fromstring(mathml.replace("&ApplyFunction;", "\u2061").replace("&InvisibleTimes;", "\u2062"))
    for accent_element in root.iter("mover"):
        if accent_element[-1].text == "\u20d7":  # Chromium draws the combining arrow of \vec off centre
            accent_element.set("accent", "false")
            accent_element[-1].text = "→"
    return root


def _sanitize_element(element: Element, depth: int = 0) -> bool:
    """Replace styles with classes in place. Return whether the whole subtree is within the allowlists."""
    for declaration in filter(None, element.attrib.pop("style", "").replace(" ", "").split(";")):
        if class_name := _CLASS_BY_DECLARATION.get(declaration):
            element.set("class", f"{element.get('class', '')} {class_name}".lstrip())
        elif not _COSMETIC_PROPERTY.fullmatch(declaration.partition(":")[0]):
            return False
    return (
        depth <= MAX_ELEMENT_DEPTH
        and element.tag in _ALLOWED_TAGS
        and set(element.get("notation", "").split()) <= _STYLED_NOTATIONS
        and all(
            name in _ALLOWED_ATTRIBUTES and _ALLOWED_VALUE.fullmatch(attribute_value)
            for name, attribute_value in element.items()
        )
        and all(_sanitize_element(child, depth + 1) for child in element)
    )


def _has_missing_rows(root: Element, tex: str) -> bool:
    return sum(max(len(table) - 1, 0) for table in root.iter("mtable")) < len(_ROW_SEPARATOR.findall(tex))


def _has_missing_characters(root: Element, tex: str) -> bool:
    """Return whether `root` is blank, or lacks a letter or digit that `tex` has outside its commands."""
    text = "".join(root.itertext())
    return not text.strip() or bool(
        _count_alphanumerics(_TEX_MARKUP_PATTERN.sub("", tex)) - _count_alphanumerics(text)
    )


def _count_alphanumerics(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text)))


def _split_formula(root: Element) -> list[Element]:
    """Split a long formula before its top-level operators, because browsers do not wrap inside `math`."""
    if len("".join(root.itertext())) <= MAX_UNSPLIT_LENGTH:
        return [root]
    parts = [Element("math", root.attrib)]
    for child in root:
        if child.tag == "mo" and child.text in _LINE_BREAK_OPERATORS and len(parts[-1]):
            parts.append(Element("math", root.attrib))
            SubElement(parts[-1], "mrow")  # keeps the operator in infix position, and so its spacing
        parts[-1].append(child)
    return parts
