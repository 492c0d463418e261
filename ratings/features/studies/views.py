"""Views for the pages that a study participant sees.

Every page is served at the voting page's URL, so the participant ID is never written into the HTML.
"""

from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _

from ratings.board_types.vote_hooks import Completion
from ratings.boards.access import AccessLevel, Visitor
from ratings.errors import ApplicationError, RateLimitExceeded
from ratings.features.studies import identity, steps
from ratings.features.studies.configuration import OpeningQuestion
from ratings.features.studies.plan import get_study_plan
from ratings.features.studies.steps import StudyStep
from ratings.ledger.votes import VoterProgress
from ratings.media import markdown
from ratings.models import Board, Participant, Voter, VoterKey, VoterType
from ratings.views.voting_page import VotingPage
from ratings.voting import ballots, next_ballot, viewing_time

MAX_RADIO_CHOICES = 12
PREVIEW_PAIR_COUNT = 3
REDIRECT_DELAY_SECONDS = 2


class QuestionsForm(forms.Form):
    def __init__(self, questions: list[OpeningQuestion], data: Any = None) -> None:
        super().__init__(data, prefix="answer")
        for name, text, choices in questions:
            options = [(choice, choice) for choice in choices]
            self.fields[name] = (
                forms.ChoiceField(label=text, choices=options, widget=forms.RadioSelect)
                if len(options) <= MAX_RADIO_CHOICES
                else forms.ChoiceField(label=text, choices=[("", ""), *options])
            )


class _BaseStudyPage(VotingPage):
    """Base class that renders the study steps, for participants and for an organiser's preview."""

    template_name = "features/studies/voting.html"
    walk_through = False

    def build_url(self, **changes: Any) -> str:
        """Return this page's URL with the query `changes`. Without changes, return an empty form action,
        which posts to the current URL.
        """
        if not changes:
            return ""
        query = self.request.GET.copy()
        for name, value in changes.items():
            query.setlist(name, [str(value)] if value else [])
        return f"{self.path}?{query.urlencode()}".removesuffix("?")

    def sign_step_token(self, number: int = 0) -> str:
        """Return a signed, already expired ballot token that binds a step's form to its voter, like a CSRF
        token.

        The token's `serial` field holds the time at which the step was first shown.
        """
        ballot = ballots.Ballot(self.voter or "", number, 0, 0, issued_ms=0, serial=ballots.get_now_ms())
        return ballots.sign_ballot(self.board, ballot)

    def render_step(self, name: str, status: int = 200, **context: Any) -> HttpResponse:
        context |= {
            "visitor": self.visitor,
            "board": self.board,
            "study": get_study_plan(self.board).study,
            "embedded": self.embedded,
            "walk_through": self.walk_through,
        }
        response = render(self.request, f"features/studies/{name}.html", context, status=status)
        response["Cache-Control"] = "private, no-store"
        return response

    def render_opening(self, **context: Any) -> HttpResponse:
        text = markdown.render_markdown(get_study_plan(self.board).study.opening)
        return self.render_step("opening", text=text, token=self.sign_step_token(), **context)

    def render_questions(self, form: QuestionsForm | None = None, **context: Any) -> HttpResponse:
        form = form or QuestionsForm(get_study_plan(self.board).questions)
        return self.render_step("questions", form=form, token=self.sign_step_token(), **context)

    def render_practice(self, number: int, token: str = "", **context: Any) -> HttpResponse:
        """Render practice pair `number` as a plain form whose answer is discarded."""
        ballot_result = _draw_practice_ballot(self.board, self.voter or "", number, key=self.visitor.key)
        if ballot_result.ballot:
            ballot_result.ballot["ballot"] = token or self.sign_step_token(number)
        self.template_name = "features/studies/practice.html"
        return VotingPage.render_page(
            self, ballot_result, number=number, walk_through=self.walk_through, **context
        )

    def get_practice_retry_context(self) -> dict[str, Any] | None:
        """Return the template context for showing the submitted practice pair again.

        Return None if the pair was viewed long enough and every question was answered.
        """
        token, given_choices = self.request.POST.get("ballot", ""), self.get_given_choices()
        ballot = ballots.parse_ballot(self.board, token)
        try:
            viewing_time.require_min_viewing_time(self.board, ballot._replace(issued_ms=ballot.serial))
        except viewing_time.ViewingTimeNotElapsed as error:
            return {"token": token, "problem": str(error)}
        return (
            {"token": token, "given": given_choices}
            if len(given_choices) < len(self.board.questions)
            else None
        )

    def render_closing(self, completion: Completion, **context: Any) -> HttpResponse:
        text = markdown.render_markdown(get_study_plan(self.board).study.closing)
        # Do not redirect away from a closing text, or from a frame, which cannot navigate its parent.
        should_redirect = completion.redirect and not (text or self.embedded or self.walk_through)
        response = self.render_step(
            "closing", text=text, completion=completion, leaving=should_redirect, **context
        )
        # Not a 302, which the CSP's form-action directive would block after a form submission.
        if should_redirect:
            response["Refresh"] = f"{REDIRECT_DELAY_SECONDS}; url={completion.redirect}"
        return response


class StudyPage(_BaseStudyPage):
    @cached_property
    def participant_identity(self) -> identity.ParticipantIdentity:
        return identity.parse_identity(
            self.board, self.request.GET, voter=super().find_voter() or "", name=self.visitor.name
        )

    def find_voter(self) -> str | None:
        try:
            return self.participant_identity.voter or None
        except ApplicationError:  # a board that is not open must still be able to say so
            return super().find_voter()

    @property
    def address(self) -> str:
        return str(self.request.META["REMOTE_ADDR"])

    def handle_post(self) -> HttpResponse:
        ballot = ballots.parse_ballot(self.board, self.request.POST.get("ballot", ""))
        if ballot.issued_ms:
            return super().handle_post()
        if ballot.voter != self.voter:
            return self.render_page(
                problem=_("That was not saved. This study needs cookies: allow them and try again.")
            )
        step = steps.get_current_step(self.board, steps.get_participant(self.board, ballot.voter))
        # A resubmitted or stale form may belong to a step other than the current one.
        if self.board.get_state() == "open" and self.request.POST.get("step", StudyStep.PRACTICE) == step:
            if "decline" in self.request.POST:
                return self.render_step("declined")
            if step == StudyStep.OPENING:
                steps.record_opening_passed(self.board, self.participant_identity, address=self.address)
            elif step == StudyStep.QUESTIONS:
                form = QuestionsForm(get_study_plan(self.board).questions, self.request.POST)
                if not form.is_valid():
                    return self.render_questions(form)
                steps.record_answers(
                    self.board, self.participant_identity, form.cleaned_data, address=self.address
                )
            elif step == StudyStep.PRACTICE:
                if retry_context := self.get_practice_retry_context():
                    return self.render_page(**retry_context)
                steps.record_practice_pair(
                    self.board, self.participant_identity, ballot.sequence, address=self.address
                )
        return HttpResponseRedirect(
            self.build_url(cast="", resume=self.sign_step_token() if self.embedded else "")
        )

    def render_page(self, offer: next_ballot.NextBallotResult | None = None, **context: Any) -> HttpResponse:
        is_open = self.board.get_state() == "open" and self.board.takes_votes
        try:
            current_identity = self.participant_identity
        except ApplicationError as error:
            if is_open:
                return self.render_step("no_id", error.status, refusal=error)
            return super().render_page(offer, **context)
        self.visitor.set_participant_cookie(current_identity.voter)
        if offer is None and current_identity.voter:
            if completion := self.board.type.get_vote_hooks().issue_completion(current_identity.voter):
                return self.render_closing(completion, **context)
            if is_open:
                participant = steps.record_arrival(self.board, current_identity, address=self.address)
                if response := self.render_pending_step(participant, context):
                    return response
                context["practice_over"] = participant.practised and not participant.voter.matches.exists()
                offer = self.try_next_ballot()
        if offer and offer.completion:
            return self.render_closing(offer.completion, **context)
        return super().render_page(offer, **context)

    def render_pending_step(self, participant: Participant, context: dict[str, Any]) -> HttpResponse | None:
        match steps.get_current_step(self.board, participant):
            case StudyStep.OPENING:
                return self.render_opening(**context)
            case StudyStep.QUESTIONS:
                return self.render_questions(**context)
            case StudyStep.PRACTICE:
                practice_pair_count = get_study_plan(self.board).study.practice
                return self.render_practice(
                    participant.practised + 1, practice=practice_pair_count, **context
                )
        return None

    def try_next_ballot(self) -> next_ballot.NextBallotResult | None:
        """Return the voter's next ballot, or None on an ApplicationError other than RateLimitExceeded.

        `VotingPage.render_page` then retries and displays the error.
        """
        try:
            return self.get_next_ballot()
        except RateLimitExceeded:
            raise
        except ApplicationError:
            return None


class StudyPreviewPage(_BaseStudyPage):
    """An organiser's preview of the study, with `?walk=` as the page number. Nothing is stored."""

    walk_through = True

    def find_voter(self) -> str | None:
        return VoterKey.build(VoterType.PLACEHOLDER)

    def handle_request(self) -> HttpResponse:
        self.visitor.require_access(AccessLevel.ORGANISER)
        plan, page_number = get_study_plan(self.board), 1
        study = plan.study
        page_steps = [
            *[StudyStep.OPENING] * bool(study.opening or study.consent),
            *[StudyStep.QUESTIONS] * bool(plan.questions),
            *[StudyStep.PRACTICE] * study.practice,
            *[StudyStep.PAIRS] * min(self.board.quota or PREVIEW_PAIR_COUNT, PREVIEW_PAIR_COUNT),
            StudyStep.CLOSING,
        ]
        with suppress(ValueError):
            page_number = min(max(int(self.request.GET["walk"]), 1), len(page_steps))
        retry_context: dict[str, Any] = {}
        if self.request.method == "POST":
            if "decline" in self.request.POST:
                return self.render_step("declined")
            if "step" in self.request.POST or not (retry_context := self.get_practice_retry_context() or {}):
                return HttpResponseRedirect(self.build_url(walk=page_number + 1))
        match page_steps[page_number - 1]:
            case StudyStep.OPENING:
                return self.render_opening()
            case StudyStep.QUESTIONS:
                return self.render_questions()
            case StudyStep.PRACTICE:
                return self.render_practice(
                    page_steps[:page_number].count(StudyStep.PRACTICE),
                    practice=study.practice,
                    **retry_context,
                )
            case StudyStep.PAIRS:
                return self.render_practice(page_number, **retry_context)
        example_voter = Voter(key=VoterKey.build(VoterType.PARTICIPANT), name="EXAMPLE")
        return self.render_closing(steps.build_completion(study, example_voter))


def _draw_practice_ballot(board: Board, voter: str, number: int, *, key: str) -> next_ballot.NextBallotResult:
    """Return a ballot for practice pair `number`, even if the board is not open.

    The ballot's token would cast a real vote, so it must not be sent to the client.
    """
    practice_board = copy(board)
    practice_board.is_study, practice_board.quota = False, None
    practice_board.status, practice_board.closes_at = Board.Status.OPEN, None
    return next_ballot.build_next_ballot(
        practice_board, voter, VoterProgress(last_sequence=-number - 1), [], key
    )


def handle_study_request(request: HttpRequest, visitor: Visitor, *, embedded: bool) -> HttpResponse:
    """Serve a study's pages in place of the voting page."""
    page_class = StudyPreviewPage if "walk" in request.GET else StudyPage
    response = page_class(request, visitor, embedded=embedded).handle_request()
    response["Referrer-Policy"] = "strict-origin"  # so that not even a request for a picture repeats the ID
    return response
