"""Asterisks in Markdown: arithmetic or emphasis."""

import pytest

from ratings.media.markdown import render_markdown


@pytest.mark.parametrize(
    ("text", "expected_html"),
    [
        ("3*2 + 4*5", "3*2 + 4*5"),
        ("(a+b)*(c+d) = a*c + x**2 + y**2", "(a+b)*(c+d) = a*c + x**2 + y**2"),
        ("*one* and **2*3**", "<em>one</em> and <strong>2*3</strong>"),
        ("**Note**that 这是**重点**内容", "<strong>Note</strong>that 这是<strong>重点</strong>内容"),
    ],
)
def test_asterisk_in_arithmetic_is_not_emphasis(text, expected_html):
    assert render_markdown(text) == f"<p>{expected_html}</p>\n"
