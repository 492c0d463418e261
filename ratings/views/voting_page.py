"""Rendering of the voting page, and handling of votes that are posted as forms."""

from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from ratings.boards.access import Visitor
from ratings.errors import ApplicationError, RateLimitExceeded
from ratings.infra.request_time import get_arrival_time
from ratings.ledger.replay.background import UNDO_WINDOW
from ratings.models import Board, VoterKey, VoterType
from ratings.results.questions import get_uncounted_choices
from ratings.voting import ballot_html, ballots, cast_vote, choices, next_ballot, resume_voter, viewing_time
from ratings.voting.last_vote import LatestVote, get_latest_vote


class VotingPage:
    template_name = "vote/page.html"

    def __init__(self, request: HttpRequest, visitor: Visitor, *, embedded: bool) -> None:
        self.request, self.visitor, self.board, self.embedded = request, visitor, visitor.board, embedded
        self.path = self.board.get_absolute_url() + ("embed/" if embedded else "")
        # A cross-site iframe gets no cookies, so an earlier ballot identifies the voter.
        ballot_token = (
            request.POST.get("ballot") or request.GET.get("resume") or request.COOKIES.get("resume", "")
        )
        self.earlier_ballot = ballot_token if embedded else ""

    @cached_property
    def voter(self) -> str | None:
        return self.find_voter()

    def find_voter(self) -> str | None:
        try:
            return resume_voter.resolve_voter(self.visitor, self.earlier_ballot)
        except ApplicationError:
            return self.visitor.access_voter

    @cached_property
    def last_vote(self) -> LatestVote | None:
        return get_latest_vote(self.board, self.voter)

    def get_next_ballot(self) -> next_ballot.NextBallotResult:
        """Return the voter's next ballot (a pair to judge), continuing from the sequence number of the latest
        vote.

        A higher sequence number from another browser tab must not take precedence.
        """
        return next_ballot.get_next_ballot(
            self.board,
            self.voter,
            key=self.visitor.key,
            address=self.request.META["REMOTE_ADDR"],
            previous_sequence=self.last_vote.sequence if self.last_vote else None,
        )

    def build_url(self, **query: Any) -> str:
        return self.path + ballot_html.build_query_string(key=self.visitor.key, **query)

    def handle_request(self) -> HttpResponse:
        if self.request.method != "POST":
            return self.render_page(just_cast="cast" in self.request.GET)
        try:
            return self.handle_post()
        except ApplicationError as error:
            is_undo = self.request.POST.get("choice") == "undo"
            failure_message = _("Your vote was not undone.") if is_undo else _("Your vote was not counted.")
            return error.apply_to_response(self.render_page(problem=f"{failure_message} {error}"))

    def handle_post(self) -> HttpResponse:
        ballot_token, choice = self.request.POST.get("ballot", ""), self.request.POST.get("choice", "")
        client_address, arrival_time = self.request.META["REMOTE_ADDR"], get_arrival_time(self.request)
        if choice == "undo":
            return self.render_page(
                cast_vote.undo_ballot(
                    self.board,
                    ballot_token,
                    address=client_address,
                    arrived=arrival_time,
                    key=self.visitor.key,
                ),
                undone=True,
            )
        if choice != "back":
            choices.validate_choice(self.board, choice)
        given_choices, question_numbers = self.get_given_choices(), list(self.board.questions)
        try:
            if len(given_choices) < len(question_numbers):
                viewing_time.require_min_viewing_time(
                    self.board, ballots.parse_ballot(self.board, ballot_token)
                )
                return self.render_same_ballot(ballot_token, given_choices)
            first_choice, *other_choices = given_choices
            receipt = cast_vote.cast_ballot(
                self.board,
                ballot_token,
                first_choice,
                answers=dict(zip(question_numbers[1:], other_choices, strict=False)),
                note=self.request.POST.get("note", ""),
                address=client_address,
                arrived=arrival_time,
                key=self.visitor.key,
            )
        except ApplicationError as error:
            if error.code not in ("too_soon", "bad_note"):
                raise
            return error.apply_to_response(
                self.render_same_ballot(ballot_token, given_choices[:-1], problem=str(error))
            )
        if not receipt.counted:
            return self.render_page(receipt.next, problem=_describe_uncounted_vote(receipt.reason))
        return redirect(self.build_url(cast=1, resume=ballot_token if self.embedded else ""))

    def get_given_choices(self) -> list[str]:
        """Return the voter's answers to the current ballot's questions, including the answer just posted.

        Questions are asked one at a time, and the form resubmits the earlier answers. The choice “back”
        removes the latest answer.
        """
        earlier_choices, choice = self.request.POST.getlist("given"), self.request.POST.get("choice", "")
        return earlier_choices[:-1] if choice == "back" else [*earlier_choices, choice]

    def render_same_ballot(self, token: str, given_choices: list[str], problem: str = "") -> HttpResponse:
        """Render the voting page again for the ballot `token`, preserving `given_choices` and the voter's
        posted note.
        """
        if not (restored_ballot := next_ballot.restore_ballot(self.board, token, key=self.visitor.key)):
            return self.render_page(problem=_("That pair is no longer open to you. Here is the next."))
        given_choices = given_choices[: len(self.board.questions) - 1]
        return self.render_page(
            restored_ballot, given=given_choices, note=self.request.POST.get("note", ""), problem=problem
        )

    def render_page(self, offer: next_ballot.NextBallotResult | None = None, **context: Any) -> HttpResponse:
        try:
            offer = offer or self.get_next_ballot()
        except RateLimitExceeded:
            raise
        except ApplicationError as error:
            offer = next_ballot.NextBallotResult(
                None, error.code if error.code in ("closed", "draft") else "stopped"
            )
            context["stopped"] = str(error)
        board, key = self.board, self.visitor.key
        last_vote, voting_layout = self.last_vote, board.type.voting_layout
        # Links out of an iframe carry a ballot, so that the new tab continues as the same voter.
        resume_token = (
            (offer.ballot["ballot"] if offer.ballot else self.earlier_ballot) if self.embedded else ""
        )
        context |= {
            "visitor": self.visitor,
            "board": board,
            "voting_layout": voting_layout,
            "offer": offer,
            "last": last_vote,
            "only_own": offer.end == "finished" and self.has_only_entered(),
            "undoable": last_vote and not board.type.reveals_names,
            "question": list(board.questions.values())[len(context.get("given", ()))],
            "choices": choices.ALLOWED_CHOICES[board.choices],
            "pair": ballot_html.render_pair(board, offer.ballot, key=key, embedded=self.embedded),
            "embedded": self.embedded,
            "action": self.build_url(),
            "query": ballot_html.build_query_string(key=key, resume=resume_token),
            "script": {
                "slug": board.slug,
                "query": ballot_html.build_query_string(key=key, html="embed" if self.embedded else "page")[
                    1:
                ],
                "embedded": self.embedded,
                "first": {"next": offer.ballot, "end": offer.end, "progress": offer.progress},
                "last": last_vote
                and {"ballot": last_vote.ballot, "names": last_vote.names, "ageMs": last_vote.age_ms},
                "uncounted": get_uncounted_choices(board),
                "questionFlow": _build_question_flow_config(board),
                "canUseOtherDevices": self.voter and VoterKey(self.voter).type is not VoterType.BROWSER,
                **voting_layout.script_config,
                "undoMs": 0 if board.type.reveals_names else UNDO_WINDOW.total_seconds() * 1000,
            },
        }
        response = render(self.request, self.template_name, context)
        # otherwise Back would show a ballot that has been cast
        response["Cache-Control"] = "private, no-store"
        return response

    def has_only_entered(self) -> bool:
        """Return whether the voter has submitted items to the board but has cast no votes.

        Voters never judge their own items, so the page uses the result to explain why no pair is available.
        """
        voter = self.board.voters.filter(key=self.voter).first()
        return bool(
            voter and not voter.matches.exists() and self.board.items.filter(entered_by=voter).exists()
        )


def _build_question_flow_config(board: Board) -> dict[str, Any] | None:
    """Return the page script's settings for multiple questions, notes and a minimum viewing time.

    Return None if the board uses none of these.
    """
    if len(board.questions) > 1 or board.takes_notes or board.min_view_seconds:
        return {"questions": board.questions, "viewMs": 1000 * board.min_view_seconds}
    return None


def _describe_uncounted_vote(reason: str | None) -> str:
    """Return the message for a vote that was received but not counted for `reason`."""
    if reason == "repeat":
        return _("You had already voted on that, so only your first vote counts.")
    reason_messages = {
        "withdrawn": _("One of the two has been withdrawn."),
        "own_entry": _("One of the two is your own entry."),
        "quota": _("You had already cast all your votes."),
    }
    failure_message = _("Your vote was not counted.")
    return f"{failure_message} {reason_messages[str(reason)]}"
