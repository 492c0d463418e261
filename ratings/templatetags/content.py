"""Template tag and filter that render item content and Markdown. Markdown needs css/content.css."""

from typing import Any

from django import template

lazy from ratings.media.markdown import render_markdown

register = template.Library()


@register.filter
def markdown(text: str) -> str:
    return render_markdown(text)


@register.inclusion_tag("parts/content.html")
def render_content(card: dict[str, Any], label: str = "", text: bool = True) -> dict[str, Any]:
    """Render the picture, media or text in `card`, a dict of an item's public fields.

    `label` is the accessible name, which defaults to the item's name.
    """
    return {"content": card, "label": label or card.get("name", ""), "text": text}
