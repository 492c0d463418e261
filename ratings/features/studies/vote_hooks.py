"""A study's `VoteHooks`: requires participant enrolment before voting, scores attention checks, and issues
completion codes.
"""

from django.utils.translation import gettext as _

from ratings.board_types.vote_hooks import Completion, VoteHooks
from ratings.boards.access import Visitor
from ratings.errors import ApplicationError
from ratings.features.studies import attention_checks, identity, steps
from ratings.ledger.votes import NewVote


class StudyVoteHooks(VoteHooks):
    def identify_voter(self, visitor: Visitor, voter: str) -> str:
        """Return the voter key for the participant ID in the query string, and record a new participant."""
        request = visitor.request
        participant = identity.parse_identity(self.board, request.GET, voter=voter, name=visitor.name)
        steps.record_arrival(self.board, participant, address=request.META["REMOTE_ADDR"])
        return participant.voter

    def require_ready(self, voter: str) -> None:
        steps.require_ready(self.board, voter)
        super().require_ready(voter)

    def prepare_vote(self, vote: NewVote) -> NewVote:
        """Return `vote`, marked void with a passed or failed reason if its pair is an attention check."""
        check_result = attention_checks.get_attention_check_result(
            self.board, vote.left_id, vote.right_id, vote.choice
        )
        return super().prepare_vote(vote._replace(void=check_result.value))

    def require_enrolled(self, voter_id: int | None) -> None:
        if voter_id is None and steps.needs_enrolment(self.board):
            raise ApplicationError(
                _("Open the study's link again before you vote."), code="not_started", status=403
            )
        super().require_enrolled(voter_id)

    def get_completion(self, voter_id: int | None) -> Completion | None:
        return steps.get_completion(self.board, voter_id)

    def issue_completion(self, voter: str) -> Completion | None:
        voter_id = self.board.voters.filter(key=voter).values_list("pk", flat=True).first()
        return steps.issue_completion(self.board, voter_id)

    def require_undoable(self, voter: str) -> None:
        steps.require_unfinished(self.board, voter)
        super().require_undoable(voter)
