"""Finds the prefetched ballots whose item pairs the voter has already voted on, for example in another
browser tab.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ratings.boards.pairs.source import get_pair_source
from ratings.ledger.votes import get_voter_status
from ratings.models import Board
from ratings.voting import ballots
from ratings.voting.next_ballot import parse_prefetched_ballots


class JudgedBallots(NamedTuple):
    judged: list[str]  # the ballots whose vote would be refused as a repeat
    quota_reached: bool  # if so, any other vote would be refused too


def find_judged_ballots(board: Board, tokens: Sequence[str]) -> JudgedBallots:
    """Return the ballot `tokens` whose pairs are already judged, and whether the vote quota is reached.

    All `tokens` must belong to one voter.
    """
    voter = ballots.parse_ballot(board, tokens[0]).voter
    prefetched_ballots = parse_prefetched_ballots(board, voter, tokens)
    progress, _revoked = get_voter_status(board, voter)
    voter_id, judged_tokens = progress.voter_id, []
    if voter_id:
        pair_source = get_pair_source(board)
        judged_tokens = [
            token
            for token, ballot in zip(tokens, prefetched_ballots, strict=True)
            if pair_source.is_repeat((ballot.left, ballot.right), prompt=ballot.prompt, voter_id=voter_id)
        ]
    return JudgedBallots(judged_tokens, bool(board.quota and progress.vote_count >= board.quota))
