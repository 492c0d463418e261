"""`PairSource`, the interface for drawing and counting a board's pairs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ratings.models import Board
    from ratings.voting.ballots import Ballot

type Pair = tuple[int, int]  # two item ids


class PairRequest(NamedTuple):
    """The inputs for drawing a pair: the voter, the random seed and the pairs to avoid."""

    voter: str  # a VoterKey
    voter_id: int | None  # None until the voter has a row
    seed: int
    prefetched_ballots: Sequence[Ballot]
    key: str  # the access key to put in the cards' URLs
    excluded_pairs: Collection[Pair] = ()  # item pairs not to draw, each in both orders

    @property
    def prefetched_pairs(self) -> list[Pair]:
        return [(ballot.left, ballot.right) for ballot in self.prefetched_ballots]


class DrawnPair(NamedTuple):
    left: int
    right: int
    cards: dict[str, Any]  # the public fields of each item, by side
    prompt: int = 0


class PairSource(ABC):
    """Interface for drawing and counting one board's item pairs. Get an instance with `get_pair_source`."""

    def __init__(self, board: Board) -> None:
        self.board = board

    @abstractmethod
    def draw_pair(self, request: PairRequest) -> DrawnPair | None:
        """Return a pair that the voter may judge and has not prefetched, or None if there is none."""

    @abstractmethod
    def redraw_pair(self, pair: Pair, *, prompt: int, key: str) -> DrawnPair | None:
        """Return an earlier ballot's `pair` and `prompt` with current display data, or None if withdrawn."""

    @abstractmethod
    def is_repeat(self, pair: Pair, *, prompt: int, voter_id: int) -> bool:
        """Return whether a vote by `voter_id` on `pair` and `prompt` would be rejected as a repeat."""

    @abstractmethod
    def has_pairs(self) -> bool:
        """Return whether the board has at least one pair to offer, ignoring who has judged it."""

    @abstractmethod
    def count_pairs(self, voter: str) -> int:
        """Return how many distinct pairs `voter` can be shown, including items that await file conversion.

        An implementation may stop counting at `board.quota`.
        """

    @abstractmethod
    def has_pending_pairs(self, voter: str) -> bool:
        """Return whether a running file conversion or import will give `voter` more pairs."""

    def is_ready(self) -> bool:
        """Return whether pairs can be drawn now. If False, clients are told to retry the ballot request."""
        return True

    def is_reproducible(self) -> bool:
        """Return whether the same seed draws the same pair. If not, prefetched ballots get random seeds."""
        return True
