"""Recording, correcting, voiding and restoring matches."""

from collections.abc import Collection
from copy import copy
from datetime import date, datetime
from string.templatelib import Template
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from ratings.errors import ApplicationError
from ratings.ledger import audit_log, batching
from ratings.ledger.descriptions import apply_board_terms, describe_changes, describe_match
from ratings.ledger.exclusions import reclassify_in_batches, reclassify_votes
from ratings.ledger.locking import lock_board, validate_model
from ratings.ledger.match_updates import (
    require_no_bulk_update,
    update_matches,
    update_matches_in_batches,
)
from ratings.ledger.replay.inline import edit_and_replay
from ratings.ledger.replay.rows import LogPosition, RatingSnapshot
from ratings.models import Board, Item, Match
from ratings.models.fields import validate_moment
from ratings.plurals import format_count
from ratings.time_zones import to_utc

Void = Match.Void
UNRATED_SNAPSHOT = RatingSnapshot(0, 0, 0, 0)
MAX_LISTED_MATCH_IDS = 10  # in an audit log entry


def compute_outcome(left_score: int, right_score: int) -> str:
    return "tie" if left_score == right_score else "left" if left_score > right_score else "right"


def record_match(board: Board, *, played_at: date | None = None, **fields: Any) -> tuple[Match, bool]:
    """Create a match from the Match `fields`, and return (match, whether it was created).

    If `import_key` already exists, return the existing match. An omitted outcome is derived from the scores.
    `played_at` is a date or a datetime, and defaults to now.
    """
    with lock_board(board) as board:
        import_key = fields.get("import_key")
        if import_key is not None and (existing_match := board.matches.filter(import_key=import_key).first()):
            return existing_match, False
        match = Match(
            board=board,
            **{"shootout": "", **fields},
            **_build_time_fields(board, played_at or timezone.now()),
        )
        _clean_match(match)
        vars(match).update(UNRATED_SNAPSHOT._asdict())
        with edit_and_replay(board, LogPosition(match.played_at, 0)):
            match.save()
        audit_log.write_entry(board, f"Recorded {describe_match(match)}.")
        match.refresh_from_db()
        return match, True


def correct_match(match: Match, **changes: Any) -> None:
    """Apply the field `changes` to `match` and recompute ratings.

    If `changes` has a score but no `outcome`, the outcome is derived from the scores.
    """
    with lock_board(match.board) as board:
        match.refresh_from_db()
        original_match = copy(match)
        log_prefix = f"Corrected match {match.pk}, which was {describe_match(match)}"
        changed_fields = list(changes)
        if "played_at" in changes:
            changes |= _build_time_fields(board, changes["played_at"])
        if "outcome" not in changes and any(changes.get(f"{side}_score") is not None for side in Match.Side):
            match.outcome = ""
        for name, value in changes.items():
            setattr(match, name, value)
        _clean_match(match)
        if original_match.outcome == "tie" != match.outcome and "shootout" not in changes:
            match.shootout = ""  # a shootout applies only to a draw
        with edit_and_replay(board, LogPosition(min(original_match.played_at, match.played_at), match.pk)):
            match.save()
        match.refresh_from_db()
        new_values = {name: getattr(match, name) for name in changed_fields}
        audit_log.write_entry(board, f"{log_prefix} ({describe_changes(new_values, board.zone)}).")


def void_matches(board: Board, matches: QuerySet[Match]) -> int:
    """Exclude `matches` from the ratings, and return the number changed."""
    return _set_void_reason(board, matches, old_reasons=list(Match.NOT_VOIDED), new_reason=Void.MANUAL)


def restore_matches(board: Board, matches: QuerySet[Match]) -> int:
    """Include manually voided `matches` in the ratings again, and return the number changed."""
    return _set_void_reason(board, matches, old_reasons=[Void.MANUAL, Void.WITH_VOTER], new_reason=Void.NO)


def void_voters(board: Board, voter_ids: Collection[int]) -> int:
    """Exclude all votes by `voter_ids` from the ratings, and return the number of votes voided."""
    matches, voter_text = Match.objects.filter(voter__in=voter_ids), _describe_voters(board, voter_ids)
    return _set_void_reason(
        board, matches, old_reasons=list(Match.NOT_VOIDED), new_reason=Void.WITH_VOTER, log_suffix=voter_text
    )


def restore_voters(board: Board, voter_ids: Collection[int]) -> int:
    """Restore the votes of `voter_ids` that `void_voters` voided, and return the number of votes restored.

    Votes that were voided for another reason stay void.
    """
    matches, voter_text = Match.objects.filter(voter__in=voter_ids), _describe_voters(board, voter_ids)
    return _set_void_reason(
        board, matches, old_reasons=[Void.WITH_VOTER], new_reason=Void.NO, log_suffix=voter_text
    )


def _set_void_reason(
    board: Board,
    matches: QuerySet[Match],
    *,
    old_reasons: list[Void],
    new_reason: Void,
    log_suffix: str | Template = "",
) -> int:
    match_ids = batching.get_ids(matches.filter(board=board, void__in=old_reasons))
    packed_ids = batching.pack_ids(match_ids) if len(match_ids) > batching.MAX_INLINE_ROWS else ""
    with lock_board(board) as board:
        if new_reason == Void.NO:
            require_no_bulk_update(board)
        if packed_ids:
            update_matches_in_batches.start(
                board.pk, gaps=packed_ids, only={"void__in": old_reasons}, to={"void": new_reason}
            )
            if new_reason == Void.NO:
                reclassify_in_batches.start(board.pk)
        # Read again under the lock: of two concurrent requests, the second finds nothing.
        elif match_ids := batching.get_ids(
            Match.objects.filter(pk__in=list(match_ids), void__in=old_reasons)
        ):
            update_matches(board, only={"pk__in": list(match_ids)}, to={"void": new_reason})
            if new_reason == Void.NO:
                restored_votes = Match.objects.filter(pk__in=list(match_ids), voter__isnull=False)
                reclassify_votes(board, set(restored_votes.values_list("voter", flat=True)))
        else:
            return 0
        noun = "vote" if log_suffix else apply_board_terms("match", board)
        if not log_suffix and len(match_ids) <= MAX_LISTED_MATCH_IDS:
            log_suffix = f" (no. {', '.join(map(str, sorted(match_ids)))})"
        log_verbs = ("Began to void", "Began to restore") if packed_ids else ("Voided", "Restored")
        audit_log.write_entry(
            board, t"{log_verbs[new_reason == Void.NO]} {format_count(len(match_ids), noun)}{log_suffix}."
        )
        return len(match_ids)


def _describe_voters(board: Board, voter_ids: Collection[int]) -> str | Template:
    if len(voter_ids) > 2:
        return f" by {format_count(len(voter_ids), 'voter')}"
    return t" by {audit_log.join_parts(' and ', board.voters.filter(pk__in=voter_ids).order_by('pk'))}"


def _build_time_fields(board: Board, date_or_datetime: date) -> dict[str, Any]:
    """Return the Match field values `played_at` (in UTC) and `date_only` for `date_or_datetime`."""
    played_at = to_utc(
        date_or_datetime if isinstance(date_or_datetime, datetime) else board.get_day_start(date_or_datetime)
    )
    validate_played_at(played_at)
    return {"played_at": played_at, "date_only": not isinstance(date_or_datetime, datetime)}


def validate_played_at(played_at: datetime) -> None:
    if played_at > timezone.now():
        raise ApplicationError(f"A result cannot be dated in the future ({played_at:%Y-%m-%d %H:%M %Z}).")
    try:
        validate_moment(played_at)
    except ValidationError as error:
        raise ApplicationError(f"A result is dated {played_at.date()}. {error.message}") from None


def _clean_match(match: Match) -> None:
    """Fill in the derived fields of `match`, and raise ApplicationError if it is invalid."""
    if (match.left_score is None) != (match.right_score is None):
        raise ApplicationError("Give both scores, or neither.")
    if match.left_score is not None and match.right_score is not None:
        score_outcome = compute_outcome(match.left_score, match.right_score)
        if match.outcome not in ("", score_outcome):
            raise ApplicationError(
                "The scores and the outcome disagree. A match decided on penalties is a draw."
            )
        match.outcome, match.skipped, match.tie_reason = score_outcome, False, ""
    if not match.outcome:
        raise ApplicationError("Give the scores, or say who won.")
    if match.left_id == match.right_id:
        raise ApplicationError("An item cannot play itself.")
    items = match.board.items.filter(pk__in=[match.left_id, match.right_id]).exclude(
        status=Item.Status.MERGED
    )
    if items.count() != 2:
        raise ApplicationError("Both items must be on this board.")
    if match.competition_id and not match.board.competitions.filter(pk=match.competition_id).exists():
        raise ApplicationError("That competition is not one of this board's.")
    match.tie_reason = match.tie_reason if match.outcome == "tie" else ""
    match.skipped = match.outcome == "tie" and (
        match.skipped or match.tie_reason == Match.TieReason.CANT_JUDGE
    )
    validate_model(match, exclude=(*RatingSnapshot._fields, "sequence", "response_ms", "import_key"))
