"""Render Markdown as HTML that runs no script, loads no external resource and omits no source text.

HTML in the source is escaped, an image becomes a link, and no tag gets a style attribute, which the site's
content security policy would block.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token
lazy from pygments import highlight
lazy from pygments.formatters import HtmlFormatter
lazy from pygments.lexers import get_all_lexers, get_lexer_by_name

from ratings.media.markdown_math import add_math_rules
from ratings.media.markdown_rules import add_lossless_rules

# Lexer regexes can backtrack, so untrusted code gets only widely used lexers, and has a size limit.
HIGHLIGHTED_LANGUAGES = {
    *("bash", "c", "cpp", "csharp", "css", "diff", "docker", "go", "haskell", "html", "ini", "java"),
    *("javascript", "json", "julia", "kotlin", "lua", "perl", "php", "powershell", "python", "ruby"),
    *("rust", "scala", "splus", "sql", "swift", "tex", "toml", "typescript", "xml", "yaml"),
}
MAX_HIGHLIGHT_LENGTH, MAX_HIGHLIGHT_LINE_LENGTH = 20_000, 500
_LINK_ATTRIBUTES = {"rel": "noopener noreferrer nofollow ugc", "target": "_blank"}
_TEXT_NODE = re.compile(r">\s*+[^<\s]")
# A browser's list marker has no leading zero, and a longer one is clipped by the list's padding.
_NATIVE_LIST_NUMBER = re.compile(r"[1-9]?[0-9]")


@lru_cache(maxsize=512)
def render_markdown(text: str) -> SafeString:
    """Return `text` as HTML, for an element of class `markdown` on a page that loads css/content.css."""
    html = _get_parser().render(text)
    if text.strip() and not _TEXT_NODE.search(html):  # only markers, such as `-`, `>` or `42.`
        html = f'<p class="verbatim">{escape(text)}</p>\n'
    return SafeString(html)


@cache
def _get_parser() -> MarkdownIt:
    options = {"html": False, "breaks": True}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.validateLink = _is_allowed_url  # type: ignore[method-assign]
    parser.normalizeLinkText = lambda link: link  # type: ignore[method-assign]
    add_lossless_rules(parser)
    add_math_rules(parser)
    parser.core.ruler.push("attributes", lambda state: _set_attributes(state.tokens))
    parser.core.ruler.push("list_numbers", lambda state: _set_list_numbers(state.tokens))
    parser.add_render_rule("image", _render_image_as_link)
    parser.add_render_rule("list_item_open", _render_list_item)
    parser.add_render_rule("table_open", lambda *_: '<div class="wide" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    for rule in ("fence", "code_block"):
        parser.add_render_rule(rule, _render_code)
    for rule in ("definition", "indentation", "link_target"):
        parser.add_render_rule(rule, _render_source_text)
    return parser


def _is_allowed_url(url: str) -> bool:
    return url.lower().startswith(("https://", "http://", "mailto:"))


def _set_attributes(tokens: Sequence[Token]) -> None:
    link_depth = 0
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # under the page's own headings
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))
        if token.type == "link_open":
            token.attrs |= _LINK_ATTRIBUTES
        if token.type == "image":
            token.meta["is_in_link"] = link_depth > 0
        link_depth += token.nesting if token.tag == "a" else 0
        _set_attributes(token.children or ())


def _set_list_numbers(tokens: Sequence[Token]) -> None:
    """Number each ordered list item as in the source, unless all of the list's numbers are 1."""
    items_by_level: dict[int, list[Token]] = {}
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            items_by_level.setdefault(token.level, []).append(token)
        elif token.type == "ordered_list_close":
            items = items_by_level.pop(token.level + 1)
            if all(item.info == "1" for item in items):
                continue
            for item in items:
                if _NATIVE_LIST_NUMBER.fullmatch(item.info):
                    item.attrSet("value", item.info)
                else:
                    item.meta["marker"] = item.info + item.markup


def _render_list_item(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    if marker := tokens[index].meta.get("marker"):
        return f'<li class="long-number"><span class="list-marker">{escape(marker)} </span>'
    return str(renderer.renderToken(tokens, index, options, env))


def _render_source_text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    return f'<{token.tag} class="{token.type.replace("_", "-")}">{escape(token.content)}</{token.tag}>'


def _render_image_as_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    label = escape(token.content.strip() or token.attrs["src"])
    if token.meta["is_in_link"]:  # links do not nest
        return label
    link = Token("link_open", "a", 1, attrs={"href": token.attrs["src"], **_LINK_ATTRIBUTES})
    return f"<a{renderer.renderAttrs(link)}>{label}</a>"


def _render_code(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    info = token.info.strip()
    caption = f'<div class="code-info">{escape(info)}</div>' if info else ""
    code = _highlight_code(token.content, info.split()[0] if info else "")
    return f'{caption}<pre tabindex="0"><code>{code}</code></pre>\n'


def _highlight_code(code: str, language: str) -> str:
    is_within_limits = (
        len(code) <= MAX_HIGHLIGHT_LENGTH and max(map(len, code.split("\n"))) <= MAX_HIGHLIGHT_LINE_LENGTH
    )
    if not is_within_limits or language.lower() not in _get_language_aliases():
        return escape(code)
    lexer = get_lexer_by_name(language, stripnl=False, startinline=True)
    return highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="c-"))


@cache
def _get_language_aliases() -> set[str]:
    alias_groups = (aliases for _name, aliases, *_ in get_all_lexers(plugins=False))
    return {
        alias for aliases in alias_groups if HIGHLIGHTED_LANGUAGES.intersection(aliases) for alias in aliases
    }
