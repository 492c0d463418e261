"""Orders an arena's prompts for a voter, starting with those on which the voter has cast the fewest votes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice
from math import gcd

from ratings.features.arena import prompts
from ratings.infra.database import Database
from ratings.infra.signing import compute_hmac
from ratings.ledger.votes import NOT_UNDONE_SQL
from ratings.models import Board
from ratings.voting.ballots import Ballot

PROBE_PROMPT_COUNT = 16  # prompts that are checked by index before the voter's whole history is read


def iter_prompt_ids(
    board: Board, *, voter: str, voter_id: int | None, seed: int, prefetched_ballots: Sequence[Ballot]
) -> Iterator[int]:
    """Yield the ids of the votable prompts, starting with those on which the voter has the fewest votes.

    `prefetched_ballots` count as votes, and `seed` breaks ties.
    """
    prompt_ids = prompts.get_offered_prompt_ids(board)
    start_index, stride = (
        int.from_bytes(compute_hmac("prompt", f"{board.pk}:{voter}")),
        _compute_stride(len(prompt_ids)),
    )
    step_numbers = range(seed, seed + len(prompt_ids))
    candidate_ids = (prompt_ids[(start_index + step * stride) % len(prompt_ids)] for step in step_numbers)

    first_candidate_ids = list(islice(candidate_ids, PROBE_PROMPT_COUNT))
    vote_counts = _count_votes(voter_id, prefetched_ballots, first_candidate_ids)
    yield from (prompt_id for prompt_id in first_candidate_ids if not vote_counts[prompt_id])
    voted_prompt_ids = [prompt_id for prompt_id in first_candidate_ids if vote_counts[prompt_id]]
    if len(prompt_ids) > PROBE_PROMPT_COUNT:
        vote_counts = _count_votes(voter_id, prefetched_ballots)
        for prompt_id in candidate_ids:
            if vote_counts[prompt_id]:
                voted_prompt_ids.append(prompt_id)
            else:
                yield prompt_id
    # A prompt with few outputs is exhausted at a low count. It goes last, or every draw would query it.
    pair_counts = prompts.count_pairs_by_prompt(board)
    yield from sorted(
        voted_prompt_ids, key=lambda pk: (vote_counts[pk] >= pair_counts.get(pk, 0), vote_counts[pk])
    )


def _count_votes(
    voter_id: int | None, prefetched_ballots: Sequence[Ballot], prompt_ids: Sequence[int] = ()
) -> Counter[int]:
    """Return the number of the voter's votes and `prefetched_ballots`, by prompt id.

    If `prompt_ids` is not empty, only votes on those prompts are queried.
    """
    vote_counts = Counter(ballot.prompt for ballot in prefetched_ballots)
    if voter_id:
        condition = f"AND prompt_id IN ({', '.join(['%s'] * len(prompt_ids))})" if prompt_ids else ""
        sql = f"""SELECT prompt_id, count(*) FROM ratings_match
            WHERE voter_id = %s AND {NOT_UNDONE_SQL} {condition} GROUP BY prompt_id"""
        vote_counts.update(dict(Database().execute_prepared(sql, [voter_id, *prompt_ids])))
    return vote_counts


@lru_cache(maxsize=128)
def _compute_stride(prompt_count: int) -> int:
    """Return an index step coprime with `prompt_count`, so that stepping visits every prompt once.

    The step is near 0.618 * `prompt_count`, so that adjacent rows of an imported file are shown far apart.
    """
    return next(step for step in count(max(1, round(0.618 * prompt_count))) if gcd(step, prompt_count) == 1)
