"""`VoteHooks`, the interface through which a feature extends ballots, votes and undos."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ratings.board_types.hook_group import HookGroup

if TYPE_CHECKING:
    from ratings.boards.access import Visitor
    from ratings.infra.database import Database
    from ratings.ledger.votes import NewVote
    from ratings.voting.ballots import Ballot


class Completion(NamedTuple):
    """The completion code and return URL issued to a voter who has finished."""

    code: str
    redirect: str


class InsertStatement(NamedTuple):
    """The SQL that inserts a vote's Match row, and the parameters to bind after the values of
    `ledger.votes.INSERT_COLUMNS`.
    """

    sql: str
    extra_params: tuple[Any, ...]


class VoteHooks(HookGroup):
    """Methods that a feature overrides to extend voting, listed in call order. The defaults have no effect.

    `board.type.get_vote_hooks()` combines the subclasses that apply to a board as mixins.
    """

    # Before a ballot is issued.

    def identify_voter(self, visitor: Visitor, voter: str) -> str:
        """Return the voter key to use for an API ballot request.

        `voter` is the default key, taken from the cookie or an earlier ballot.
        """
        return voter

    def require_ready(self, voter: str) -> None:
        """Raise ApplicationError if `voter` may not get a ballot yet."""

    # Before the vote's transaction.

    def prepare_vote(self, vote: NewVote) -> NewVote:
        """Return `vote`, or a modified copy to record instead."""
        return vote

    # In the transaction, with both items locked.

    def require_enrolled(self, voter_id: int | None) -> None:
        """Raise ApplicationError if the voter may not vote. `voter_id` is None if no Voter row exists yet."""

    def is_votable(self, db: Database, vote: NewVote) -> bool:
        """Return whether `vote` may be recorded. Return False if other ballot content, such as a prompt, has
        been withdrawn.
        """
        return True

    def build_insert(self, vote: NewVote, voter_id: int | None, default: InsertStatement) -> InsertStatement:
        """Return the statement that inserts the Match row for `vote`.

        The SQL must return the new match id, or no row if the vote is a repeat.
        """
        return default

    # After the transaction.

    def get_completion(self, voter_id: int | None) -> Completion | None:
        """Return the completion code and return URL already issued to `voter_id`, or None."""
        return None

    def issue_completion(self, voter: str) -> Completion | None:
        """Return the completion code and return URL if `voter` has finished, else None.

        This also applies after the board has closed.
        """
        return None

    def build_receipt_fields(self, ballot: Ballot, *, is_recorded: bool) -> dict[str, Any]:
        """Return extra fields for the API's vote response. `is_recorded` is also true for a resent vote."""
        return {}

    # Before an undo, with the board locked.

    def require_undoable(self, voter: str) -> None:
        """Raise ApplicationError if `voter` may no longer undo a vote."""
