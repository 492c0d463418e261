"""Validates and saves a study's settings and attention check pairs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db.models import Q

from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.ledger.boards import update_board
from ratings.ledger.descriptions import describe_changes
from ratings.ledger.locking import lock_board, validate_model
from ratings.models import Board, CheckPair, Item, Study
from ratings.models.people import MAX_ATTRIBUTE_LENGTH

MAX_QUESTIONS, MAX_CHOICES, MAX_PARAMETERS, MAX_CHECK_PAIRS = 10, 250, 10, 20
NAME_PATTERN = re.compile(r"[^\W\d][\w.-]{0,59}")
PLACEHOLDER_PATTERN = re.compile(r"\{([^{}]*)\}")
# A query value that a recruiter gives as an example or as its own placeholder: XXXX, %SURVEY_CODE%, [id].
_DUMMY_VALUE_PATTERN = re.compile(r"[Xx]{3,}|%[A-Za-z_]{3,}%|\[.*\]|<.*>")
# query parameters that the voting page and the API use
RESERVED_PARAMETERS = ("key", "resume", "holding", "html", "cast", "walk")


class OpeningQuestion(NamedTuple):
    name: str  # of the attribute that its answer becomes
    text: str
    choices: list[str]


def update_study(board: Board, **changes: Any) -> None:
    """Validate and save `changes` to the Study row of `board`, creating the row and setting `board.is_study`
    if needed.
    """
    with lock_board(board, items_changed=True) as locked_board:
        study = Study.objects.filter(board=locked_board).first() or Study(board=locked_board)
        changed_fields = {name: value for name, value in changes.items() if value != getattr(study, name)}
        for name, value in changed_fields.items():
            setattr(study, name, value)
        validate_model(study)
        _validate_study(study)
        if changed_fields.get("participant") and locked_board.access in ("invite", "login"):
            raise ApplicationError(
                "Invitations and accounts already say who votes. "
                "To take an ID from the link, let in anyone, or anyone with the secret link."
            )
        study.save()
        if not locked_board.is_study:
            update_board(board, is_study=True)
        if changed_fields:
            audit_log.write_entry(
                locked_board, f"Changed the study ({describe_changes(changed_fields, locked_board.zone)})."
            )


def parse_parameters(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parse_questions(text: str) -> list[OpeningQuestion]:
    """Parse blocks separated by empty lines: `name: question text`, then one choice per line."""
    blocks = [block for block in re.split(r"\n\s*\n", text.strip()) if block]
    if len(blocks) > MAX_QUESTIONS:
        raise ApplicationError(f"Ask at most {MAX_QUESTIONS} opening questions.")
    return [_parse_question(block) for block in blocks]


def add_check_pair(board: Board, *, better: Item, worse: Item) -> None:
    with lock_board(board, items_changed=True) as board:
        existing_check_pairs = board.check_pairs.all()
        if board.arena:
            raise ApplicationError("An arena's pairs are drawn from its prompts, so it has no check pairs.")
        if better == worse:
            raise ApplicationError("A check pair needs two different items.")
        if board.items.filter(pk__in=[better.pk, worse.pk], status__in=Item.SHOWN).count() != 2:
            raise ApplicationError("Both items must be active or retired ones of this board.")
        if existing_check_pairs.filter(
            Q(better=better, worse=worse) | Q(better=worse, worse=better)
        ).exists():
            raise ApplicationError("Those two are a check pair already.")
        if existing_check_pairs.count() >= MAX_CHECK_PAIRS:
            raise ApplicationError(f"A study can have at most {MAX_CHECK_PAIRS} check pairs.")
        if board.quota and existing_check_pairs.count() + 1 >= board.quota:
            raise ApplicationError(
                "Checks are among the votes per person, so none would be rated. Raise that first."
            )
        CheckPair.objects.create(board=board, better=better, worse=worse)
        audit_log.write_entry(board, f"Added a check pair: {better} is better than {worse}.")


def remove_check_pair(board: Board, check_id: int) -> None:
    """Delete the attention check pair with the id `check_id`. Recorded passes and failures are kept."""
    with lock_board(board, items_changed=True) as board:
        check_pair = board.check_pairs.filter(pk=check_id).first()
        if check_pair is None:
            raise ApplicationError("That check pair has been removed already.", code="not_found", status=404)
        audit_log.write_entry(board, f"Removed the check pair of {check_pair.better} and {check_pair.worse}.")
        check_pair.delete()


def _parse_question(block: str) -> OpeningQuestion:
    header_line, *lines = (line.strip() for line in block.splitlines())
    name, _colon, text = (part.strip() for part in header_line.partition(":"))
    choices = list(dict.fromkeys(re.sub(r"^[-*•] +", "", line) for line in lines))
    if not (text and NAME_PATTERN.fullmatch(name)):
        raise ApplicationError(
            f"“{header_line[:60]}” should start with a one-word name and a colon, "
            "like “age: How old are you?”"
        )
    if not 2 <= len(choices) <= MAX_CHOICES:
        raise ApplicationError(
            f"“{name}” needs 2 to {MAX_CHOICES} different choices, one on each line below it."
        )
    if max(map(len, choices)) > MAX_ATTRIBUTE_LENGTH:
        raise ApplicationError(f"A choice of “{name}” is longer than {MAX_ATTRIBUTE_LENGTH} characters.")
    return OpeningQuestion(name, text, choices)


def _validate_study(study: Study) -> None:
    other_parameters = parse_parameters(study.parameters)
    if len(other_parameters) > MAX_PARAMETERS:
        raise ApplicationError(f"Keep at most {MAX_PARAMETERS} other parameters.")
    parameters = [study.participant, *other_parameters] if study.participant else other_parameters
    for name in parameters:
        if not NAME_PATTERN.fullmatch(name):
            raise ApplicationError(
                f"“{name}” is not a parameter's name. Give the name alone, like PROLIFIC_PID."
            )
        if name in RESERVED_PARAMETERS:
            raise ApplicationError(f"The site's own links use “{name}”. Choose another name.")
    names = parameters + [question.name for question in parse_questions(study.questions)]
    if duplicate_names := [name for name in names if names.count(name) > 1]:
        raise ApplicationError(f"The name “{duplicate_names[0]}” is used twice.")
    if "{" in urlsplit(study.redirect).netloc:
        raise ApplicationError("The return link can have placeholders only after the site's name.")
    known_placeholders = [*_iter_builtin_placeholders(study), *names]
    for name in PLACEHOLDER_PATTERN.findall(study.redirect):
        if name not in known_placeholders:
            placeholder_list = (
                ", ".join(f"{{{placeholder}}}" for placeholder in known_placeholders) or "none so far"
            )
            raise ApplicationError(
                f"Nothing fills in {{{name}}} in the return link. Its placeholders: {placeholder_list}."
            )
    _reject_dummy_values(study.redirect)


def _reject_dummy_values(return_url: str) -> None:
    """Raise ApplicationError if a query value in `return_url` is a literal example ID, such as XXXX."""
    for parameter in urlsplit(return_url).query.split("&"):
        name, _, value = parameter.partition("=")
        if _DUMMY_VALUE_PATTERN.fullmatch(value) or (name.lower() == "survey_code" and "{" not in value):
            raise ApplicationError(
                f"The return link has “{parameter}”, which would be the same for every participant. "
                f"Write {name}={{id}} for their ID, or {name}={{code}} for the completion code."
            )


def _iter_builtin_placeholders(study: Study) -> Iterator[str]:
    if study.participant:
        yield "id"
    if study.code:
        yield "code"
