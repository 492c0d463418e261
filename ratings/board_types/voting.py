"""The hooks for drawing pairs, casting votes and the voting page."""

from collections.abc import Callable, Iterable
from random import Random

from django.http import HttpResponse

from ratings.board_types.hook_group import HookGroup, combine_hook_classes
from ratings.board_types.pair_source import Pair, PairRequest, PairSource
from ratings.board_types.vote_hooks import VoteHooks
from ratings.board_types.voting_layout import VotingLayout


class VotingHooks(HookGroup):
    @property
    def accepts_votes(self) -> bool:
        """Whether visitors can vote. If false, ratings come only from results that organisers enter."""
        return True

    def get_pair_source(self, default: PairSource) -> PairSource:
        """Return the board's PairSource. The `default` source draws pairs from the board's active items."""
        return default

    def generate_priority_pairs(self, request: PairRequest, rng: Random) -> Iterable[Pair]:
        """Return item id pairs that the default pair source tries before any other candidates."""
        return ()

    def get_planned_pairs(self) -> list[Pair]:
        """Return precomputed item id pairs for adaptive pairing to sample from.

        If the list is empty, pairing uses each item's posterior mean and variance.
        """
        return []

    def get_vote_hook_classes(self) -> list[type[VoteHooks]]:
        """Return the `VoteHooks` subclasses that apply to the board."""
        return []

    def get_vote_hooks(self) -> VoteHooks:
        """Return the hooks of `get_vote_hook_classes`, combined and bound to the board."""
        hook_classes = self.get_vote_hook_classes()
        return combine_hook_classes(hook_classes, VoteHooks)(self.board)

    @property
    def issues_completions(self) -> bool:
        """Whether a voter can finish without a vote quota, and then gets a permanent completion code."""
        return False

    @property
    def is_rate_limited(self) -> bool:
        """Whether requests for ballots, votes and undos are rate-limited."""
        return True

    @property
    def shows_rating_changes(self) -> bool:
        """Whether a voter may see the rating changes that their vote caused, while standings are visible."""
        return True

    @property
    def side_labels(self) -> dict[str, str]:
        """The labels shown instead of item names on a ballot, keyed by "left" and "right".

        If not empty, the item ids in ballot tokens are masked.
        """
        return {}

    @property
    def reveals_names(self) -> bool:
        """Whether the item names hidden by `side_labels` are shown after a vote, which prevents an undo."""
        return bool(self.side_labels) and not self.board.blind

    @property
    def voter_id_parameter(self) -> str:
        """The name of the URL query parameter that holds the voter's ID, or an empty string."""
        return ""

    @property
    def identifies_organisers_by_account(self) -> bool:
        """Whether an organiser is one voter on all their devices, even if the board needs no login."""
        return False

    @property
    def has_personal_voting_url(self) -> bool:
        """Whether the voting page's URL can contain the voter's ID.

        If so, links to the voting page restore the ID, and the page's report links open a new tab.
        """
        return False

    @property
    def voting_layout(self) -> VotingLayout:
        """The voting page's options. An override returns `super().voting_layout._replace(...)`."""
        return VotingLayout()

    def get_voting_view(self, default: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        """Return the `view(request, visitor, *, embedded)` that serves the voting page and its embed."""
        return default
