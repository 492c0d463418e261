"""Per-voter statistics and flags for suspicious voting, as plain values that can be stored."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isnan
from typing import NamedTuple

SORT_KEYS = ("flags", "votes", "speed", "left", "skips", "agreement")


class VoterStats(NamedTuple):
    """One voter's statistics and flags. An undefined statistic is None."""

    id: int
    votes: int
    voided: int  # how many of the votes were voided with their voter
    median_ms: float | None
    left_share: float | None
    skip_share: float | None
    agreement: float | None
    expected_agreement: float | None
    random: bool
    one_sided: bool
    pushed: int  # id of the item that the voter promotes, or 0
    pushed_wins: int
    pushed_games: int
    infit: float | None

    def get_flags(self) -> list[str]:
        flag_values = {"random": self.random, "one-sided": self.one_sided, "pushing": self.pushed}
        return [flag for flag, is_set in flag_values.items() if is_set]

    def describe_flags(self, item_names: Mapping[int, str]) -> list[str]:
        reasons = []
        if self.one_sided and self.left_share is not None:
            side, share = (
                ("left", self.left_share) if self.left_share > 0.5 else ("right", 1 - self.left_share)
            )
            reasons.append(f"Keeps to one side: {share:.0%} of their choices were the {side} item.")
        if self.random and self.agreement is not None:
            reasons.append(
                f"May click at random: agrees with the others {self.agreement:.0%} of the time, where a"
                f" typical voter would reach {self.expected_agreement:.0%}, and shows no taste of their own."
            )
        if self.pushed:
            name = item_names.get(self.pushed, "a deleted item")
            reasons.append(
                f"May be pushing “{name}”: picked it {self.pushed_wins} times out of {self.pushed_games},"
                " far more than the others would or taste explains."
            )
        return reasons


@dataclass(frozen=True)
class VoterReport:
    """Every voter's statistics, as one column for each field of `VoterStats`, sorted by voter id."""

    columns: Sequence[Sequence[float]]
    orders: Mapping[str, Sequence[int]]  # indexes, the most notable first, for each of SORT_KEYS
    suspects: Sequence[int]  # ids of the flagged voters who still have votes that count
    voided: Sequence[int]  # ids of the voters with voided votes that can be restored
    computed_at: datetime

    def get_by_index(self, index: int) -> VoterStats:
        return VoterStats._make(None if isnan(column[index]) else column[index] for column in self.columns)

    def find_index(self, voter_id: int) -> int | None:
        ids = self.columns[0]
        index = bisect_left(ids, voter_id)
        return index if index < len(ids) and ids[index] == voter_id else None

    def get_by_voter_id(self, voter_id: int) -> VoterStats | None:
        index = self.find_index(voter_id)
        return None if index is None else self.get_by_index(index)
