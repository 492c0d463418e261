import re
from html import unescape

import pytest

from ratings.media.markdown import render_markdown


def get_text(html):
    return unescape(re.sub("<[^>]*>", "", html)).strip()


@pytest.mark.parametrize(
    ("source", "expected_text", "is_display"),
    [
        (r"\(\{2, 3\}\) is \(100\%\)", "{2,3} is 100%", False),
        (r"$x^*$ and $y^*$, $a_{i} + b_{j}$", "x∗ and y∗, ai+bj", False),
        (r"the $n$th of $ a^2 $, 设$x$为 $-1$", "the nth of a2, 设x为 −1", False),
        ("It costs $5, so $x$ is $6", "It costs $5, so x is $6", False),
        ("Working:\n$$\nx^2\n- 5x\n+ 6\n=\n0\n$$", "Working:\nx2−5x+6=0", True),
        ("$$\nx\n\n- 1\n$$ so **yes**", "x−1so yes", True),
        ("1. Set up:\n   \\[\n   A\n   - B\n   \\]", "Set up:A−B", True),
        ("> \\[\n> A\n> - B\n> \\]", "A−B", True),
        (r"so \[ a + b \] and $$c$$", "so a+b and c", True),
        (r"\[\begin{pmatrix} 1 & 2 \\[2pt] 3 & 4 \end{pmatrix}\]", "(1234)", True),
        ("\\begin{align*}\na &= b \\\\\n&= c\n\\end{align*}", "a=b=c", True),
        (r"$$\begin{split} a &= \sum_{\substack{i \\ j}} \vec{v} \end{split}$$", "a=∑ijv→", True),
        (r"$$\begin{array}{c|l} a & b \\ \hline c & d \end{array}$$", "abcd", True),
    ],
)
def test_markdown_formula_is_rendered_as_mathml(source, expected_text, is_display):
    html = render_markdown(source)
    assert "<math" in html
    assert ('display="block"' in html) is is_display
    assert get_text(html) == expected_text
    assert "style=" not in html.replace("displaystyle=", "")


def test_latex_double_backslash_starts_new_row_outside_an_environment():
    assert render_markdown(r"$$a = 1 \\ b = 2$$").count("<mtr>") == 2


def test_long_formula_is_split_into_separate_math_elements_before_top_level_operators():
    html = render_markdown(r"$$f(x) = \frac{a + b}{2} + 123456789 = 987654321$$")
    parts = [get_text(part) for part in html.split("</math>")[:-1]]
    assert parts == ["f(x)", "=a+b2", "+123456789", "=987654321"]


@pytest.mark.parametrize(
    "source",
    [
        *("$5 and $10", "$5-$10", "from $5 to 10$", "5$ or 6$", "US$5 or R$ 6, R$ 7", "$20,000/$30,000"),
        *("$5 + $3 = $8", "$5 * 2 = $ 10", "$5 a month, or 50$", "价格$5，另一个$。", "in $ or in $"),
        *(
            "$$ or $$$",
            "$$ (cheap), $$ (fine)",
            "$, $$, $$$",
            "$HOME/$USER",
            "${a}${b}",
            "$a=$b",
            "$(a)/$(b)",
        ),
    ],
)
def test_prices_and_shell_variables_are_not_formulas(source):
    assert render_markdown(source) == f"<p>{source}</p>\n"


def test_formula_syntax_in_markdown_code_is_not_rendered_as_math():
    assert "<math" not in render_markdown("$5 for `$x$` and `\\(y\\)`\n\n```\n$$\nz\n$$\n```\n\n    $$w$$")


@pytest.mark.parametrize(
    "tex",
    [
        *(r"\unknown{a_1} *b*", r"\frac{1}", "a & b", "50% of x", "50%", r"\phantom{a}b", r"\color{white}a"),
        *(r"\href{javascript:alert(1)}{a}", r"\eqref{a}", r"\style{color:red}{a}", r"\hspace{999em}a", r"\,"),
        *(r"\begin{align}a\label{pair}\end{align}", r"\newcommand{\a}[1]{#1#1}\a{\a{b}}", r"\text{"),
        pytest.param("{" * 2400 + "x" + "}" * 2400, id="deep groups"),
        pytest.param(r"\sqrt" * 100 + " x", id="deep elements"),
        pytest.param("x+" * 40_000, id="long"),
    ],
)
def test_formula_that_cannot_be_typeset_is_shown_as_source(tex):
    for source in (rf"\({tex}\)", f"$$\n{tex}\n$$"):
        html = render_markdown(source)
        assert "<math" not in html
        assert get_text(html) == source


@pytest.mark.parametrize("command", ["text", "textbf", "mathrm", "operatorname", "unknown"])
def test_html_inside_formula_is_escaped(command):
    html = render_markdown(rf"\(\{command}{{</math><img src=x onerror=alert(1)><script>}}\)")
    assert not re.search("<(img|script)", html)
    assert html.count("</math>") == html.count("<math")
    assert "onerror" in get_text(html)
