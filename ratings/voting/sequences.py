"""Ballot sequence numbers, and the seeds from which pairs are drawn.

A pair is seeded by the sequence number of the client's previous ballot, and each new sequence number takes a
random step. So two clients of one voter diverge after their first pair, while a reload repeats the pair that
was on screen.
"""

import secrets
from collections.abc import Sequence

from ratings.board_types.pair_source import PairSource
from ratings.voting.ballots import Ballot

MAX_SEQUENCE_INCREMENT = 1000  # leaves room for 4 million votes by one voter in a 31-bit column


def generate_sequence(last_sequence: int, prefetched_ballots: Sequence[Ballot]) -> int:
    """Return a random sequence number above `last_sequence` and those of `prefetched_ballots`."""
    return (
        max([last_sequence, *(ballot.sequence for ballot in prefetched_ballots)])
        + 1
        + secrets.randbelow(MAX_SEQUENCE_INCREMENT)
    )


def compute_pair_seed(
    source: PairSource,
    *,
    last_sequence: int,
    previous_sequence: int | None,
    prefetched_ballots: Sequence[Ballot],
) -> int:
    """Return the random seed for a client's next item pair.

    `previous_sequence` is the sequence number of the ballot that the client has just cast. `last_sequence`
    may come from another client, so `last_sequence` is used only if this client has no previous or prefetched
    ballot.
    """
    if prefetched_ballots and not source.is_reproducible():
        return secrets.randbits(31)
    client_sequences = [ballot.sequence for ballot in prefetched_ballots]
    if previous_sequence is not None:
        client_sequences.append(previous_sequence)
    return max(client_sequences, default=last_sequence) + 1
