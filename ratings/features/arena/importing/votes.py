"""Adds the prompt ID and prompt text columns to vote imports on an arena."""

from dataclasses import replace

from ratings.plurals import format_count
from ratings.tables.layout import TableSchema, find_columns

_PROMPT_ALIASES = {
    "prompt_id": "promptid questionid taskid instructionid",
    "prompt": "prompt instruction question",
}


def add_prompt_roles(schema: TableSchema) -> TableSchema:
    """Return a copy of `schema` that also recognises a prompt's ID and text."""
    return replace(
        schema,
        roles={**schema.roles, **_PROMPT_ALIASES},
        guess_roles=lambda keys: schema.guess_roles(keys) | find_columns(keys, _PROMPT_ALIASES),
        verbatim_roles=(*schema.verbatim_roles, "prompt"),
    )


def describe_new_prompts(prompt_count: int) -> str:
    return (
        f"The arena has no outputs yet for {format_count(prompt_count, 'prompt', 'prompts')} that votes name."
    )
