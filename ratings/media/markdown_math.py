"""markdown-it rules that detect TeX formulas before other rules can alter the formulas' text.

mdit-py-plugins is not used, because its display formulas cannot interrupt a paragraph and it parses
`$HOME/$USER` as a formula. Each search here stops at the next delimiter, so parsing takes linear time.
"""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.html import escape
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

lazy from ratings.media.mathml import convert_to_mathml

_ENVIRONMENT_NAME_REGEX = r"(?:equation|align|gather|multline)\*?"
_FORMULA_PATTERN = re.compile(
    rf"""
      \\\( (?P<parentheses> (?:[^\\`] | \\[^()])++ ) \\\)
    | \\\[ (?P<brackets> (?:[^\\`] | \\[^][])++ ) \\\]
    | (?<!\$) \$\$ (?P<dollars> (?:[^\\`$] | \\.)++ ) \$\$ (?![$0-9])
    | (?<![$0-9A-Za-z]) \$ (?P<dollar> (?:[^\\`$\n] | \\[^\n])++ ) \$
      (?= (?:st|nd|rd|th|s)\b | [^$0-9A-Za-z_({{] | \Z )
    | (?P<environment> \\begin\{{{_ENVIRONMENT_NAME_REGEX}\}}
        (?:(?!\\(?:begin|end)\{{{_ENVIRONMENT_NAME_REGEX}\}}).)*+ \\end\{{{_ENVIRONMENT_NAME_REGEX}\}} )
    """,
    re.VERBOSE | re.DOTALL,
)
_BLOCK_OPENER = re.compile(
    rf"(?P<dollars>\$\$)|(?P<brackets>\\\[)|(?P<environment>\\begin\{{{_ENVIRONMENT_NAME_REGEX}\}})"
)
_NEXT_DELIMITER = {
    "dollars": re.compile(r"\$\$"),
    "brackets": re.compile(r"(?<!\\)\\[][]"),
    "environment": re.compile(rf"\\(?:begin|end)\{{{_ENVIRONMENT_NAME_REGEX}\}}"),
}
_TEX_SYNTAX = re.compile(r"\\[A-Za-z]|[\^=]|_[{0-9]|\b[A-Za-z]_")
_PROSE_PATTERN = re.compile(r"[a-z]{4}|\s[A-Za-z]{3}|[A-Za-z]{3}\s|\d\s+[A-Za-z]{2}|[^\W\x00-\u03ff]|\*\*")
_OPERAND_PATTERN = re.compile(r"[^\W_]|\\")
_CITATION_PATTERN = re.compile(r"\w[\w ,.-]*")


def add_math_rules(parser: MarkdownIt) -> None:
    interruptible_rules = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.before("table", "formula", _parse_block_formula, {"alt": interruptible_rules})
    parser.inline.ruler.before("escape", "formula", _parse_inline_formula)
    parser.add_render_rule("formula", _render_formula)


def match_formula(source: str, start: int, end: int) -> re.Match[str] | None:
    """Return the regex match of a TeX formula at offset `start` in `source`, or None.

    The one matched group holds the TeX, and is named after the delimiter.
    """
    match = _FORMULA_PATTERN.match(source, start, end)
    if not match:
        return None
    tex = _get_tex(match)
    if match.lastgroup == "brackets" and _CITATION_PATTERN.fullmatch(
        tex
    ):  # Markdown's escaped brackets: \[1\]
        return None
    if match.lastgroup in ("dollar", "dollars") and not _is_dollar_formula(tex, match.lastgroup):
        return None
    return match


def _is_dollar_formula(tex: str, delimiter: str) -> bool:
    """Return whether `tex`, found between dollar signs, is a formula and not prose between two prices."""
    if delimiter == "dollars" and tex[0] == "\n":
        return True
    if _TEX_SYNTAX.search(tex):
        return delimiter == "dollars" or tex[0].isspace() == tex[-1].isspace()
    if delimiter == "dollar" and tex != tex.strip():
        return False
    return bool(_OPERAND_PATTERN.search(tex)) and not _PROSE_PATTERN.search(tex)


def _get_tex(match: re.Match[str]) -> str:
    return match[match.lastgroup or 0]


def _parse_inline_formula(state: StateInline, silent: bool) -> bool:
    match = state.src[state.pos] in "$\\" and match_formula(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        _set_formula_token_content(state.push("formula", "span", 0), match)
    state.pos = match.end()
    return True


def _parse_block_formula(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a display formula that starts a line, and return whether one was found. Parsing it as a block
    prevents the formula's lines from being read as list items or headings.
    """
    position = state.bMarks[start_line] + state.tShift[start_line]
    opening_match = _BLOCK_OPENER.match(state.src, position)
    if not opening_match or state.is_code_block(start_line):
        return False
    line, search_start = start_line, opening_match.end()
    next_delimiter = _NEXT_DELIMITER[str(opening_match.lastgroup)]
    while not next_delimiter.search(state.src, search_start, state.eMarks[line]):
        line += 1
        if line >= end_line or (not state.isEmpty(line) and state.sCount[line] < state.blkIndent):
            return False
        search_start = state.bMarks[line]
    source = state.getLines(start_line, line + 1, state.blkIndent, False).strip()
    match = match_formula(source, 0, len(source))
    if not match or "\n" in source[match.end() :]:
        return False
    is_whole_block = match.end() == len(source)
    if line == start_line and not is_whole_block:
        return False
    if not silent:
        _set_formula_token_content(state.push("formula", "div", 0), match)
        if not is_whole_block:  # text after the closing delimiter
            state.push("paragraph_open", "p", 1)
            state.push("inline", "", 0).content = source[match.end() :].strip()
            state.push("paragraph_close", "p", -1)
        state.line = line + 1
    return True


def _set_formula_token_content(token: Token, match: re.Match[str]) -> None:
    token.content = match[0]
    token.meta = {"tex": _get_tex(match), "display": match.lastgroup not in ("dollar", "parentheses")}


def _render_formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    mathml = convert_to_mathml(token.meta["tex"], display=token.meta["display"])
    if mathml is None:
        return f'<{token.tag} class="formula-source">{escape(token.content)}</{token.tag}>'
    attributes = 'class="formula display wide" tabindex="0"' if token.meta["display"] else 'class="formula"'
    return f"<{token.tag} {attributes}>{mathml}</{token.tag}>"
