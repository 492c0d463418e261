"""`BoardType` hooks for the Bradley-Terry fit, the results filters and the public results pages."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from django.utils.translation import gettext as _

from ratings.board_types.hook_group import HookGroup

if TYPE_CHECKING:
    from django.db.models import Expression, Q, QuerySet
    from django.http import HttpRequest, HttpResponse

    from ratings.boards.access import Visitor
    from ratings.maths.bradley_terry.content_features import Features
    from ratings.maths.pair_counts import Integers
    from ratings.models import Board, Item, Prompt
    from ratings.results.fit_result import FitResult

type GalleryView = Callable[[HttpRequest, Visitor], HttpResponse]
# Takes the board, the cleaned `LeaderboardFilterForm` and whether names are visible. Returns the template
# context of one page of the table, which must have `rows` and `has_next`.
type LeaderboardReader = Callable[[Board, dict[str, Any], bool], dict[str, Any]]


class ResultsHooks(HookGroup):
    ranks_by_rating = False  # whether the live ratings, and not the fit, decide the ranking and the winner
    expects_single_voter = False  # if false, the results warn when all the votes are from one person
    links_to_own_ranking = True  # whether the results link to the visitor's own ranking and back to voting
    links_to_gallery = True  # whether a board with pictures has a Gallery tab
    # If set, boards of this type are not checked for stuffing. It is the Board condition that selects them.
    stuffing_exemption: ClassVar[Q | None] = None

    def prepare_fit(self, *, wait: bool) -> None:
        """Start any job that the Bradley-Terry fit needs. If `wait` is true, run the job inline."""

    def build_prior_features(self, item_ids: Integers) -> Features | None:
        """Return a feature vector for each of the sorted `item_ids`, for the Bradley-Terry prior.

        Return None to fit from the votes alone.
        """
        return None

    def build_length_columns(self) -> Sequence[Expression]:
        """Return Match expressions for the left and right text lengths, used to correct for length bias.

        Return an empty sequence if the board does not support that correction.
        """
        return ()

    def select_prompts(self) -> QuerySet[Prompt]:
        """Return the prompts by whose attributes an organiser can filter the results."""
        return self.board.prompts.none()

    def get_prompt_categories(self) -> dict[str, list[str]]:
        """Return the values of the prompt attributes that the filter menu lists, by attribute name."""
        return {}

    def build_participation_conditions(self) -> dict[str, Q]:
        """Return a Voter Q object for each extra `participant.NAME=yes` results filter, keyed by NAME."""
        return {}

    @property
    def item_headings(self) -> tuple[str, str]:
        """The translated singular and plural headings for items on the public pages."""
        return _("Item"), _("Items")

    @property
    def template_slots(self) -> dict[str, str]:
        """The template that each `{% include_slot %}` renders, by slot name. Other slots stay empty."""
        return {}

    def build_results_context(self, results: FitResult) -> dict[str, Any]:
        """Return extra template context for the first results page, whose HTML is shared by all visitors."""
        return {}

    def build_item_context(self, visitor: Visitor, item: Item) -> dict[str, Any]:
        """Return extra template context for the public page of `item`."""
        return {}

    def get_leaderboard_reader(self, default: LeaderboardReader) -> LeaderboardReader:
        """Return the function that builds the template context for one page of the leaderboard table."""
        return default

    def get_gallery_view(self, default: GalleryView) -> GalleryView:
        """Return the view that renders the gallery. The visitor's access has already been checked."""
        return default
