"""markdown-it rules that preserve source text which CommonMark and GitHub table parsing would drop."""

import re

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import getLine
from markdown_it.rules_inline import StateInline

from ratings.media.markdown_math import match_formula

MAX_BLOCK_LEVEL = 24  # a list takes two levels and a block quote one
MAX_TABLE_CELL_COUNT = 20_000  # per document: short rows are padded, so the count can far exceed its length

_NON_EMPHASIS_PATTERN = re.compile(
    r"""
      (?<=[0-9A-Za-z)]) (?: \*(?=[0-9A-Za-z(]) | \*\*(?=[0-9]) )   # 3*2, x**2
    | (?<=\^) \*                                                   # x^*
    | __[a-z][a-z0-9]*+(?:_[a-z0-9]++)*+__                         # __init__
    """,
    re.VERBOSE,
)
_POWER_OPERATOR = re.compile(r"(?<=[0-9A-Za-z)])\*\*(?=[A-Za-z(])")
_MARKDOWN_ESCAPE = re.compile(
    r"""
      \\[*_`|~$<] | \\\[(?=\S) | (?<=\S)\\\]
    | ^\\[-+#>=] | (?:(?<=^\d)|(?<=^\d\d)|(?<=^\d{3})|(?<=^\d{4}))\\[.)]
    """,
    re.VERBOSE | re.MULTILINE,
)
_INDENTATION = re.compile(r"\n([ \t]+)")
_EMPTY_HEADING = re.compile(r"[#\s]+")
_CELL_SYNTAX = re.compile(r"`+|\\.|[$|]")
_CODE_SPAN = re.compile(r"(`++)[^`]++\1(?!`)")


def add_lossless_rules(parser: MarkdownIt) -> None:
    parser.options["maxNesting"] = MAX_BLOCK_LEVEL + 2  # never reached: markdown-it drops what is deeper
    parser.disable("entity")  # like the rest of HTML, `&lt;` stays text
    block_ruler, inline_ruler = parser.block.ruler, parser.inline.ruler
    block_ruler.before("table", "overflow", _parse_too_deeply_nested_block)
    block_ruler.at("table", _parse_table, {"alt": ["paragraph", "reference"]})
    block_ruler.at("reference", _parse_reference)
    block_ruler.at("heading", _parse_heading, {"alt": ["paragraph", "reference", "blockquote"]})
    block_ruler.at("lheading", _parse_underlined_heading)
    inline_ruler.at("newline", _parse_newline)
    inline_ruler.at("escape", _parse_escape)
    inline_ruler.before("emphasis", "literal", _parse_non_emphasis_marker)
    inline_ruler.at("link", _parse_link)
    inline_ruler.disable("image")  # `_parse_link` handles both


def _parse_too_deeply_nested_block(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """If the nesting depth has reached MAX_BLOCK_LEVEL, emit the rest of the enclosing list item or block
    quote as a code block. Return whether the rule applied.
    """
    if state.level < MAX_BLOCK_LEVEL:
        return False
    line = start_line + 1
    while line < end_line and (state.isEmpty(line) or state.sCount[line] >= state.blkIndent):
        line += 1
    state.push("code_block", "code", 0).content = state.getLines(start_line, line, state.blkIndent, False)
    state.line = line
    return True


def _parse_table(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a table, re-splitting its body rows with `_split_row` so that excess cells are not dropped.

    Rows beyond MAX_TABLE_CELL_COUNT become a paragraph.
    """
    if not rules_block.table(state, start_line, end_line, True):
        return False
    column_count = len(getLine(state, start_line + 1).strip().strip("|").split("|"))
    max_row_count = (MAX_TABLE_CELL_COUNT - state.env.get("cell_count", 0)) // column_count
    if max_row_count < 1 or silent:
        return bool(max_row_count >= 1)
    first_index = len(state.tokens)
    rules_block.table(state, start_line, min(end_line, start_line + 1 + max_row_count), False)
    cells = [token for token in state.tokens[first_index:] if token.type == "inline"]
    state.env["cell_count"] = state.env.get("cell_count", 0) + len(cells)
    for row_index, line in enumerate(range(start_line + 2, state.line), start=1):
        for column_index, text in enumerate(_split_row(getLine(state, line).strip(), column_count)):
            cells[row_index * column_count + column_index].content = text
    return True


def _split_row(row: str, column_count: int) -> list[str]:
    """Split the Markdown table `row` at pipe characters into at most `column_count` cells.

    If `row` has too many pipes, first treat the pipes inside code spans and formulas as literal text.
    """
    pipe_offsets: list[int] = []
    enclosed_pipe_offsets: set[int] = set()
    span_end = 0
    for match in _CELL_SYNTAX.finditer(row):
        if match[0] == "|":
            pipe_offsets.append(match.start())
            if match.start() < span_end:
                enclosed_pipe_offsets.add(match.start())
        elif match.start() >= span_end:
            span = _CODE_SPAN.match(row, match.start()) or match_formula(row, match.start(), len(row))
            span_end = span.end() if span else span_end
    start = pipe_offsets.pop(0) if pipe_offsets and pipe_offsets[0] == 0 else -1
    end = pipe_offsets.pop() if pipe_offsets and pipe_offsets[-1] == len(row) - 1 else len(row)
    if len(pipe_offsets) >= column_count:
        pipe_offsets = [pipe for pipe in pipe_offsets if pipe not in enclosed_pipe_offsets][
            : column_count - 1
        ]
    cells = [
        row[left + 1 : right]
        for left, right in zip([start, *pipe_offsets], [*pipe_offsets, end], strict=True)
    ]
    return [_CODE_SPAN.sub(lambda span: span[0].replace("\\|", "|"), cell).strip() for cell in cells]


def _parse_reference(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Register a link reference definition, and emit its source as visible text."""
    if not rules_block.reference(state, start_line, end_line, silent):
        return False
    if not silent:
        state.push("definition", "p", 0).content = state.getLines(
            start_line, state.line, state.blkIndent, False
        )
    return True


def _parse_heading(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a `#` heading, unless it has no text."""
    return (
        rules_block.heading(state, start_line, end_line, True)
        and not _EMPTY_HEADING.fullmatch(getLine(state, start_line))
        and rules_block.heading(state, start_line, end_line, silent)
    )


def _parse_underlined_heading(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a setext (underlined) heading, and return whether one was found. An underline of a single `=` or
    `-` is treated as a mathematical operator instead.
    """
    token_count, previous_line = len(state.tokens), state.line
    if not rules_block.lheading(state, start_line, end_line, silent):
        return False
    if len(getLine(state, state.line - 1).strip()) > 1:
        return True
    del state.tokens[token_count:]
    state.line = previous_line
    return False


def _parse_newline(state: StateInline, silent: bool) -> bool:
    """Parse a line break, and keep the next line's indentation."""
    if state.src[state.pos] != "\n":
        return False
    indentation = _INDENTATION.match(state.src, state.pos, state.posMax)
    rules_inline.newline(state, silent)
    if indentation and not silent:
        state.push("indentation", "span", 0).content = indentation[1]
    return True


def _parse_escape(state: StateInline, silent: bool) -> bool:
    """Parse a backslash, removing it only where it escapes Markdown syntax, so that file paths and TeX are
    intact.
    """
    if state.src[state.pos] != "\\":
        return False
    if _MARKDOWN_ESCAPE.match(state.src, state.pos, state.posMax):
        return rules_inline.escape(state, silent)
    return _append_text(state, "\\\\" if state.src.startswith("\\\\", state.pos) else "\\", silent)


def _parse_non_emphasis_marker(state: StateInline, silent: bool) -> bool:
    """Emit asterisks and underscores that are not emphasis as text, so that 3*2 + 4*5 is not shown as 32 +
    45.
    """
    if state.src[state.pos] not in "*_":
        return False
    match = _NON_EMPHASIS_PATTERN.match(state.src, state.pos, state.posMax)
    if not match and not (state.delimiters and state.delimiters[-1].open):  # not the end of `**Note**that`
        match = _POWER_OPERATOR.match(state.src, state.pos, state.posMax)
    return _append_text(state, match[0], silent) if match else False


def _append_text(state: StateInline, text: str, silent: bool) -> bool:
    if not silent:
        state.append_pending(text)
    state.pos += len(text)
    return True


def _parse_link(state: StateInline, silent: bool) -> bool:
    """Parse a Markdown link or image, and return whether one was found. Also emit the source after the label
    (the destination and title, or the reference name) as visible text.
    """
    start, is_image = state.pos, state.src[state.pos] == "!"
    if not (rules_inline.image if is_image else rules_inline.link)(state, silent):
        return False
    if not silent:
        label_start = start + is_image
        label_end = state.md.helpers.parseLinkLabel(state, label_start, not is_image)
        target = state.src[label_end + 1 : state.pos]
        if target and target[1:-1] != state.src[label_start + 1 : label_end]:
            state.push("link_target", "span", 0).content = target
    return True
