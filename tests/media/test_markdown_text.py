"""No text of a Markdown source is missing from its rendered form."""

import json
import re
import unicodedata
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratings.media.markdown import render_markdown


class VisibleTextParser(HTMLParser):
    """Collects text nodes and list numbers. Attribute values, such as `href` and `title`, do not count."""

    def __init__(self):
        super().__init__()
        self.text, self.list_counters = "", []

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag in ("ol", "ul"):
            self.list_counters.append(int(attributes.get("start", 1)) if tag == "ol" else None)
        elif tag == "li" and self.list_counters[-1] is not None and "class" not in attributes:
            number = int(attributes.get("value", self.list_counters[-1]))
            self.text += f"{number}. "
            self.list_counters[-1] = number + 1

    def handle_endtag(self, tag):
        if tag in ("ol", "ul"):
            self.list_counters.pop()

    def handle_data(self, data):
        self.text += data


def get_visible_text(source):
    parser = VisibleTextParser()
    parser.feed(render_markdown(source))
    parser.close()
    return unicodedata.normalize("NFKC", parser.text).strip()


def get_table_cells(source):
    return [
        re.sub("<[^>]*>", "", cell) for cell in re.findall("<td[^>]*>(.*?)</td>", render_markdown(source))
    ]


# Each W becomes a unique word.
FRAGMENTS = [
    *(
        "W",
        "W",
        " W ",
        " ",
        "  ",
        "    ",
        "\t",
        "\n",
        "\n",
        "\n\n",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "\n# ",
    ),
    *"#*_`|$\\[]()<>!&;:\"'{}^%=-~",
    *("**", "~~", "$$", r"\(", r"\)", r"\[", r"\]", "\n$$\n", "\n```", "\n~~~", "\n---\n", "\n===\n"),
    *("- " * 13, "> " * 25, "[" * 30, "\n|W|W|\n|-|-|\n", "|W|W|W|\n", "\nW|W\n-|-\n", "\n```W W\n"),
    *("[W](https://W.org/W)", '[W](https://W.org "W")', "](https://W.org)", "![W `W`](https://W.org 'W')"),
    *('\n\n[W]: https://W.org "W"\n', "\n\n[ref]: https://W.org\n", "[W][ref]", "<https://W.org/%41W>"),
    *("<W W='W'>", "<!-- W -->", "&W;", "[^W]: W", "$W$", r"\(W % W\)", r"$\text{W}$", r"\[ W \\ W \]"),
    *(r"$\phantom{W}$", r"$\label{W}W$", r"$\href{W}{W}$", r"$\newcommand{\a}{W}W$", r"$\frac{W}{W}$"),
]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=25))
def test_rendered_markdown_contains_every_word_of_generated_source(fragments):
    first, *rest = "".join(fragments).split("W")
    words = [f"w{index}z" for index in range(len(rest))]
    source = first + "".join(word + suffix for word, suffix in zip(words, rest, strict=True))
    text = get_visible_text(source)
    assert [word for word in words if word not in text] == []
    assert bool(text) == bool(source.strip())


@pytest.mark.parametrize("file_name", ["formatting.jsonl", "llmfao-outputs.jsonl"])
def test_rendered_markdown_contains_every_word_of_real_llm_answers(shared_data, file_name):
    rows = [json.loads(line) for line in (shared_data / "arena" / file_name).read_text().splitlines()]
    for source in {row[column] for row in rows for column in ("prompt", "output")}:
        without_commands = re.sub(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+", " ", source)
        words = Counter(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", without_commands)))
        text = get_visible_text(source)
        assert [word for word in words if word not in text] == [], source


@pytest.mark.parametrize(
    "source",
    [
        *("#", "###", "# #", "-", ">", "---", "42.", "```", "one\n#\ntwo", "x\n=\ny"),
        *("&lt;b&gt; &copy; &#35;", "<!-- note --> <br>"),
        *(r"\\server\share\.config", r"\{1, 2\} \, 5\%", "ls \\\n-l", r"cut off: \[ x = \frac{1}{"),
        *("Define __init__ and __init_subclass__", "2**n and x**y", "(x^*, y^*)", "if a:\n    b\nc"),
        *('[1]: https://example.org "Title"', "3. c\n2. b\n1. a", "007. Bond", "1984. A year"),
    ],
)
def test_ambiguous_markdown_syntax_is_rendered_as_literal_text(source):
    assert get_visible_text(source) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[a](https://example.org "b")', 'a(https://example.org "b")'),
        ("[https://example.org](https://example.org)", "https://example.org"),
        ("![a `b`](https://example.org/c.png)", "a `b`(https://example.org/c.png)"),
        ("<https://example.org/a%20b>", "https://example.org/a%20b"),
        ("```print(1) title\nx\n```", "print(1) titlex"),
        ("1. a\n1. b", "1. a\n2. b"),
        ("\\*a\\* \\[1\\] \\$5\n\\# b\n1\\. c", "*a* [1] $5\n# b\n1. c"),
    ],
)
def test_rendered_markdown_shows_link_urls_fence_info_list_numbers_and_escaped_characters(source, expected):
    assert get_visible_text(source) == expected


def test_markdown_reference_link_renders_as_anchor():
    assert '<a href="https://example.org"' in render_markdown("[a][1]\n\n[1]: https://example.org")


@pytest.mark.parametrize("depth", [10, 12, 13, 200])
def test_rendered_markdown_keeps_text_in_and_after_deeply_nested_list(depth):
    source = "".join(f"{'  ' * level}- w{level}z\n" for level in range(depth)) + "\n**End**"
    assert re.findall(r"w(\d+)z", get_visible_text(source)) == [str(level) for level in range(depth)]
    assert render_markdown(source).endswith("<p><strong>End</strong></p>\n")


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("| `a | b` | or |", ["a | b", "or"]),
        ("| $|x|$ | abs |", ["|x|", "abs"]),
        (r"| $\|x\|$ | norm |", ["‖x‖", "norm"]),
        (r"| a \| b | `c \| d` |", ["a | b", "c | d"]),
        ("| or | a || b |", ["or", "a || b"]),
        ("a | b | c", ["a", "b | c"]),
        ("|$5|$6|", ["$5", "$6"]),
        ("| ` | ` |", ["`", "`"]),
        ("| a |", ["a", ""]),
    ],
)
def test_markdown_table_row_keeps_all_text_when_cells_contain_pipes_or_cell_count_differs(row, expected):
    assert get_table_cells(f"| A | B |\n|---|---|\n{row}") == expected


def test_markdown_table_with_many_short_rows_renders_bounded_cell_count_and_keeps_all_text():
    source = ("|a" * 200 + "\n" + "|-" * 200 + "\n" + "z\n" * 200 + "\n") * 3
    html = render_markdown(source)
    assert html.count("<td") <= 20_000
    assert html.count("z") == 600
