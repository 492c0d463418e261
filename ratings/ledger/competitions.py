"""A board's competitions and their weights."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef

from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.ledger.descriptions import apply_board_terms
from ratings.ledger.locking import lock_board, validate_model
from ratings.ledger.match_updates import require_no_bulk_write, update_matches
from ratings.ledger.replay.inline import edit_matches
from ratings.ledger.unused_items import get_last_match_id
from ratings.maths.elo.competitions import DEFAULT_WEIGHT, PRESETS, get_preset_weight
from ratings.models import Board, Competition, Import, Match
from ratings.names import compute_name_key
from ratings.plurals import format_count


def ensure_competitions(board: Board, names: Iterable[str]) -> dict[str, int]:
    """Return a competition id for each of `names`, matched case-insensitively.

    A competition that does not exist is created with its default weight.
    """
    ids_by_key = {compute_name_key(name): pk for pk, name in board.competitions.values_list("pk", "name")}
    ids_by_name = {}
    for name in names:
        if compute_name_key(name) not in ids_by_key:
            competition = Competition(board=board, name=name, weight=_get_default_weight(board.rule, name))
            validate_model(competition)
            competition.save()
            ids_by_key[compute_name_key(name)] = competition.pk
        ids_by_name[name] = ids_by_key[compute_name_key(name)]
    return ids_by_name


def add_competition(board: Board, *, name: str, weight: float) -> None:
    with lock_board(board) as board:
        for duplicate in board.competitions.all():
            if compute_name_key(duplicate.name) == compute_name_key(name):
                raise ApplicationError(
                    f"“{duplicate}” is in the list already, and weighs {duplicate.weight:g}."
                )
        competition = Competition(board=board, name=name, weight=weight, edited=True)
        validate_model(competition)
        competition.save()
        audit_log.write_entry(board, f"Added the competition “{name}”, which weighs {weight:g}.")


def set_competition_weight(
    competition: Competition, weight: float, *, override_matches: bool = False
) -> None:
    """Set the competition's `weight` and recompute ratings.

    A match with a weight of its own keeps that weight, unless `override_matches` is true.
    """
    with lock_board(competition.board) as board:
        competition.refresh_from_db()
        competition.edited |= weight != competition.weight
        competition.weight = weight
        validate_model(competition)
        with edit_matches(board, competition.matches.filter(weight=None)):
            competition.save(update_fields=["weight", "edited"])
        if override_matches:
            existing_match_lookups = {"competition": competition.pk, "pk__lte": get_last_match_id()}
            update_matches(
                board, only=existing_match_lookups | {"weight__isnull": False}, to={"weight": None}
            )
        effect_text = _describe_weight_effect(board, competition, override_matches)
        audit_log.write_entry(board, f"Set the weight of “{competition}” to {weight:g}.{effect_text}")


def delete_competition(competition: Competition) -> None:
    with lock_board(competition.board) as board:
        require_no_bulk_write(board)
        if Match.all_objects.filter(competition=competition).exists():
            raise ApplicationError(f"“{competition}” has matches, so it stays.")
        competition.delete()
        audit_log.write_entry(board, f"Removed the competition “{competition}”.")


def apply_rule_weights(board: Board, old_rule: str) -> None:
    """Replace the preset weights of `old_rule` with those of `board.rule`. Edited weights are kept."""
    # a running import may use any competition
    running_import_condition = Exists(board.imports.filter(state=Import.State.WRITING))
    in_use_condition = running_import_condition | Exists(Match.all_objects.filter(competition=OuterRef("pk")))
    for competition in board.competitions.filter(edited=False).annotate(used=in_use_condition):
        if competition.name in PRESETS[old_rule] and not competition.used:
            competition.delete()
        else:
            competition.weight = _get_default_weight(board.rule, competition.name)
            competition.save()
    ensure_competitions(board, PRESETS[board.rule])


def _get_default_weight(rule: str, name: str) -> float:
    weight = get_preset_weight(rule, name)
    return DEFAULT_WEIGHT[rule] if weight is None else weight


def _describe_weight_effect(board: Board, competition: Competition, override_matches: bool) -> str:
    """Return audit log text on how many matches the competition's weight applies to."""
    if board.rule == "elo":
        return " Under Elo it is not used."
    matches = Match.objects.effective().filter(competition=competition)
    overridden_count = 0 if override_matches else matches.exclude(weight=None).count()
    affected_count = matches.count() - overridden_count
    noun = apply_board_terms("match", competition.board)
    rerated_text = f" Rated {format_count(affected_count, noun)} again." if affected_count else ""
    weight_text = "a weight of its own" if overridden_count == 1 else "weights of their own"
    return rerated_text + (
        f" It does not apply to {format_count(overridden_count, noun)} with {weight_text}."
        if overridden_count
        else ""
    )
