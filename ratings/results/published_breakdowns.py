"""The attributes by which visitors may filter results, with protection against exposing individual votes.

Two result tables that differ by one voter reveal that voter's votes. So results for groups of voters are
shown only after voting has closed, and only while the votes and group memberships are unchanged since a
visitor first saw them.
"""

import hashlib
from typing import NamedTuple

lazy import numpy as np

from ratings.ledger.breakdowns import (
    DEFAULT_PROMPT_KEY,
    get_ever_published_keys,
    get_published_keys,
    record_shown_breakdown,
)
from ratings.maths.disclosure import check_disclosure_safety
from ratings.models import Board
from ratings.results.breakdowns import Breakdown, build_breakdowns, list_breakdowns, list_prompt_breakdowns
from ratings.results.result_cache import CachedComputation, ResultsPendingError
from ratings.results.selection import Selection
lazy from ratings.results.fit_computation import VoteLog, read_selected_votes

AttributesByVoter = dict[int, dict[str, str]]


class SafeBreakdowns(NamedTuple):
    breakdowns: list[Breakdown]
    digests: dict[str, str]  # by voter attribute key: a hash of the votes and the group memberships


def _compute_safe_breakdowns(board: Board, *, question: int) -> SafeBreakdowns:
    """Return the item and voter attributes that `board` has ever published as result filters, without the
    values whose results could reveal an individual voter's votes.

    Only voters with a counted answer to `question` are considered.
    """
    attribute_keys, breakdowns, digests = get_ever_published_keys(board), list_breakdowns(board, "item"), {}
    if voter_keys := [key for key in attribute_keys if key.startswith("voter.")]:
        vote_log = read_selected_votes(board, Selection(question=question))
        counted_voter_ids, voter_rows = (
            set(vote_log.voter_ids.tolist()),
            board.voters.values_list("pk", "attributes"),
        )
        attributes_by_voter = {
            pk: attributes for pk, attributes in voter_rows.iterator() if pk in counted_voter_ids
        }
        breakdowns, digests = (
            _filter_safe_groups(attributes_by_voter, voter_keys) + breakdowns,
            _compute_voter_group_digests(vote_log, attributes_by_voter, voter_keys),
        )
    return SafeBreakdowns(
        [breakdown for breakdown in breakdowns if breakdown.key in attribute_keys and breakdown.values],
        digests,
    )


def _filter_safe_groups(attributes_by_voter: AttributesByVoter, attribute_keys: list[str]) -> list[Breakdown]:
    """Return a `Breakdown` (a voter attribute and its values) for each of `attribute_keys`, without the
    values whose results could reveal an individual voter's votes.

    If two groups of voters cannot both be published, keep the group whose attribute comes first in
    `attribute_keys`.
    """
    breakdowns_by_key = {
        breakdown.key: breakdown for breakdown in build_breakdowns("voter", attributes_by_voter.values())
    }
    published_breakdowns = [breakdowns_by_key[key] for key in attribute_keys if key in breakdowns_by_key]
    attribute_filters = [
        attribute_filter for breakdown in published_breakdowns for attribute_filter in breakdown.values
    ]
    groups = (
        {
            pk
            for pk, attributes in attributes_by_voter.items()
            if attributes.get(attribute_filter.name) == attribute_filter.value
        }
        for attribute_filter in attribute_filters
    )
    safe_filters = {
        attribute_filter
        for attribute_filter, is_safe in zip(
            attribute_filters, check_disclosure_safety(attributes_by_voter, groups), strict=True
        )
        if is_safe
    }
    return [
        breakdown._replace(
            values=[
                attribute_filter for attribute_filter in breakdown.values if attribute_filter in safe_filters
            ]
        )
        for breakdown in published_breakdowns
    ]


def _compute_voter_group_digests(
    vote_log: VoteLog, attributes_by_voter: AttributesByVoter, attribute_keys: list[str]
) -> dict[str, str]:
    """Return, for each of `attribute_keys`, an order-independent hash of the votes and voter groups."""
    votes = vote_log.votes
    rows = np.array(
        [votes.voter, vote_log.item_ids[votes.left], vote_log.item_ids[votes.right], votes.score], "<f8"
    )
    votes_digest = hashlib.blake2b(rows[:, np.lexsort(rows)].tobytes()).digest()

    def compute_digest(name: str) -> str:
        members = sorted((pk, attributes.get(name, "")) for pk, attributes in attributes_by_voter.items())
        return hashlib.blake2b(votes_digest + ascii(members).encode(), digest_size=16).hexdigest()

    return {key: compute_digest(key.removeprefix("voter.")) for key in attribute_keys}


safe_breakdowns = CachedComputation(
    "safe_breakdowns", _compute_safe_breakdowns, progress_label="Listing groups"
)


def get_published_categories(board: Board) -> list[Breakdown]:
    """Return the prompt attributes by which visitors may filter results. The attribute name `category` is
    matched case-insensitively.
    """
    attribute_keys = get_published_keys(board)
    return [
        breakdown
        for breakdown in list_prompt_breakdowns(board)
        if breakdown.key in attribute_keys
        or (breakdown.key.lower() == DEFAULT_PROMPT_KEY and DEFAULT_PROMPT_KEY in attribute_keys)
    ]


def list_visitor_breakdowns(
    board: Board, question: int = 1, *, as_if_closed: bool = False
) -> list[Breakdown]:
    """Return the item and voter attributes by which visitors may filter results.

    Voter attributes are included only if voting has closed or `as_if_closed` is true. On a large board, raise
    ResultsPendingError while a background job is still listing the attributes.
    """
    is_closed = as_if_closed or board.get_state() == "closed"
    prefixes = ("item.", "voter.") if is_closed else ("item.",)
    attribute_keys = [key for key in get_published_keys(board) if key.startswith(prefixes)]
    if not attribute_keys:
        return []
    cached_breakdowns = safe_breakdowns.get(board, question=question)
    if board.get_state() == "closed" and not cached_breakdowns.current:  # a group may have shrunk since
        if cached_breakdowns.job:
            raise ResultsPendingError(cached_breakdowns.job)
        return []
    # Hide all voter groups, as the remaining ones would reveal which one had changed.
    has_changed = is_closed and has_changed_since_shown(board, question)
    return [
        breakdown
        for breakdown in cached_breakdowns.value.breakdowns
        if breakdown.key in attribute_keys and not (has_changed and breakdown.owner == "voter")
    ]


def has_changed_since_shown(board: Board, question: int) -> bool:
    """Return whether the votes or voter group memberships changed after visitors saw a group's results."""
    shown_digests = dict(board.shown_breakdowns.filter(question=question).values_list("key", "digest"))
    return bool(shown_digests) and not shown_digests.items() <= _get_current_digests(board, question).items()


def record_disclosure(board: Board, selection: Selection) -> bool:
    """Record that a visitor is shown results for the voter groups in `selection`.

    Return False if the votes or the group memberships have changed since those results were first shown.
    """
    digests = _get_current_digests(board, selection.question)
    attribute_keys = {
        f"voter.{attribute_filter.name}"
        for attribute_filter in selection.where
        if attribute_filter.owner == "voter"
    }
    return all(
        key in digests
        and record_shown_breakdown(board, question=selection.question, key=key, digest=digests[key])
        for key in attribute_keys
    )


def _get_current_digests(board: Board, question: int) -> dict[str, str]:
    return safe_breakdowns.get(board, question=question).value.digests
