"""Table schemas for importing an arena's outputs and prompts, with the header aliases of each column."""

from collections.abc import Collection
from functools import partial

from ratings.tables.layout import ATTRIBUTE, RolePositions, TableSchema, find_columns

OUTPUT_OPTION_NAMES = ("encoding", "sheet", "header")

_PROMPT_HEADERS = {
    "prompt_id": "promptid questionid taskid instructionid",
    "prompt": "prompt prompttext instruction question input query",
    "prompt_file": "promptfile promptpath promptimage promptaudio inputfile inputimage inputaudio",
}
_OUTPUT_HEADERS = {
    "model": "model modelname modelid generator system",
    "output": "output outputtext response answer completion generation result",
    "output_file": "outputfile outputpath file filename path audio image video",
}
_PROMPT_TABLE_HEADERS = {
    "prompt_id": f"{_PROMPT_HEADERS['prompt_id']} id name",
    "prompt": f"{_PROMPT_HEADERS['prompt']} text",
    "prompt_file": f"{_PROMPT_HEADERS['prompt_file']} file",
}


def _guess_roles(keys: list[str]) -> RolePositions:
    roles = find_columns(keys, _OUTPUT_HEADERS | _PROMPT_HEADERS)
    if "output" in roles and "output_file" in roles and not keys[roles["output_file"]].startswith("output"):
        # If there is an output column, a column such as “image” is the model's input.
        roles.setdefault("prompt_file", roles.pop("output_file"))
    return roles if roles.keys() & _PROMPT_HEADERS else roles | find_columns(keys, {"prompt": "text"})


def _validate_roles(roles: RolePositions, chosen: Collection[str]) -> RolePositions:
    is_complete = (
        "model" in roles and roles.keys() & {"output", "output_file"} and roles.keys() & _PROMPT_HEADERS
    )
    return roles if is_complete else {}


OUTPUT_TABLE = TableSchema(
    name="outputs",
    roles=_OUTPUT_HEADERS | _PROMPT_HEADERS,
    default_role=ATTRIBUTE,
    guess_roles=_guess_roles,
    resolve_roles=_validate_roles,
    requirements_message="A table of outputs has a row for each output, "
    "with the columns model, prompt and output.",
    example_roles=("model", "prompt", "output"),
    verbatim_roles=("prompt", "output"),
)
PROMPT_TABLE = TableSchema(
    name="prompts",
    roles=_PROMPT_TABLE_HEADERS,
    default_role=ATTRIBUTE,
    guess_roles=partial(find_columns, aliases_by_role=_PROMPT_TABLE_HEADERS),
    resolve_roles=lambda roles, chosen: roles if "prompt_id" in roles else {},
    requirements_message="A table of prompts needs a column prompt_id, "
    "which holds the files' names without their endings.",
    example_roles=("prompt_id", "prompt"),
    verbatim_roles=("prompt",),
)
