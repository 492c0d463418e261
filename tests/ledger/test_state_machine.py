"""Any sequence of votes and corrections gives the same ratings as the reference implementation."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ratings import ledger
from ratings.infra import jobs
from ratings.ledger import batching
from ratings.ledger.board_cache import get_current_board
from ratings.ledger.replay import match_log
from ratings.ledger.votes import STORED_CHOICES
from ratings.models import Item, Match
from ratings.voting import cast_vote, next_ballot
from tests.ledger.reference_ratings import compute_reference_ratings

START_TIME = datetime(2020, 1, 1, tzinfo=UTC)
match_times = st.integers(0, 4).map(lambda n: START_TIME + timedelta(days=n))
score_pairs = st.tuples(st.integers(0, 4), st.integers(0, 4))
indexes = st.integers(0, 1000)


def compute_outcome(score):
    return "tie" if score[0] == score[1] else "left" if score[0] > score[1] else "right"


class LedgerStateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint_create()
        self.board = ledger.create_board(slug="machine", allow_repeats=True)
        items = [Item(name=str(n), start_rating=1234.5 if n == 0 else None) for n in range(6)]
        self.items = ledger.add_items(self.board, items)
        self.start_ratings = {item.pk: item.start_rating for item in self.items}
        self.settings = {"rule": "elo", "k": 30, "skip_is_draw": True, "start_rating": 1500}
        self.log, self.last_vote = [], None

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def append_to_log(self, **fields):
        empty_fields = {"void": None, "skipped": False, "goals": None, "weight": None, "voter": None}
        default_fields = {
            "neutral": True,
            "knockout": False,
            "shootout": "",
            "id": Match.objects.latest("id").pk,
        }
        self.log.append(empty_fields | default_fields | fields)
        return self.log[-1]

    def pick_two_items(self, first, second):
        items = self.items[:]
        return items.pop(first % len(items)), items[second % len(items)]

    @rule(voter=st.sampled_from(["bx", "by"]), choice=st.sampled_from(list(STORED_CHOICES)))
    def cast_random_vote(self, voter, choice):
        ledger.update_board(self.board, choices="skip" if choice == "skip" else "both_bad")
        board = get_current_board("machine")
        ballot = next_ballot.get_next_ballot(board, voter).ballot
        assert cast_vote.cast_ballot(board, ballot["ballot"], choice, address="127.0.0.1").counted
        match = self.append_to_log(
            left=ballot["left"]["id"],
            right=ballot["right"]["id"],
            outcome=choice if choice in ("left", "right") else "tie",
            unjudged=choice == "cant_judge",
            skipped=choice == "skip",
            voter=voter,
            at=datetime.now(UTC),
        )
        self.last_vote = match, ballot["ballot"]

    # No precondition may look at the log: the pairs offered, and so the log, differ when a run is repeated.
    @rule()
    def undo_last_vote(self):
        if self.last_vote and not self.last_vote[0]["void"] and self.last_vote[0] in self.log:
            cast_vote.undo_ballot(get_current_board("machine"), self.last_vote[1], address="127.0.0.1")
            self.last_vote[0]["void"] = "undone"

    @rule(
        a=indexes,
        b=indexes,
        at=match_times,
        score=score_pairs,
        fields=st.fixed_dictionaries(
            {
                "weight": st.sampled_from([None, 25, 60]),
                "neutral": st.booleans(),
                "knockout": st.booleans(),
                "shootout": st.sampled_from(["", "left", "right"]),
            }
        ),
    )
    def record_past_match(self, a, b, at, score, fields):
        left, right = (item.pk for item in self.pick_two_items(a, b))
        scores = {"left_score": score[0], "right_score": score[1]}
        ledger.record_match(self.board, left_id=left, right_id=right, played_at=at, **scores, **fields)
        self.append_to_log(
            left=left, right=right, outcome=compute_outcome(score), goals=score, at=at, **fields
        )

    @rule(n=indexes, at=match_times, score=score_pairs)
    def correct_match(self, n, at, score):
        if not self.log:
            return
        match = self.log[n % len(self.log)]
        if match["void"] != "merged":
            self.last_vote = None  # it may be this one, which is about to be years old
            stored = Match.objects.get(pk=match["id"])
            ledger.correct_match(stored, played_at=at, left_score=score[0], right_score=score[1])
            if match["outcome"] == "tie" != compute_outcome(score):
                match["shootout"] = ""
            match |= {
                "at": at,
                "goals": score,
                "outcome": compute_outcome(score),
                "skipped": False,
                "unjudged": False,
            }

    @rule(n=indexes)
    def toggle_match_void(self, n):
        if not self.log:
            return
        match = self.log[n % len(self.log)]
        (ledger.restore_matches if match["void"] else ledger.void_matches)(
            self.board, Match.objects.filter(pk=match["id"])
        )
        match["void"] = {None: "hand", "hand": None, "voter": None}.get(match["void"], match["void"])

    @rule(voter=st.sampled_from(["bx", "by"]), restore=st.booleans())
    def toggle_voter_void(self, voter, restore):
        ids = list(self.board.voters.filter(key=voter).values_list("pk", flat=True))
        (ledger.restore_voters if restore else ledger.void_voters)(self.board, ids)
        old_reason, new_reason = ("voter", None) if restore else (None, "voter")
        for match in self.log:
            if match["voter"] == voter and match["void"] == old_reason:
                match["void"] = new_reason

    @precondition(lambda self: len(self.items) > 3)
    @rule(a=indexes, b=indexes)
    def merge_items(self, a, b):
        keep, duplicate = self.pick_two_items(a, b)
        ledger.merge_items(keep=keep, duplicate=duplicate)
        self.items.remove(duplicate)
        for match in self.log:
            match |= {side: keep.pk for side in ("left", "right") if match[side] == duplicate.pk}
            if match["left"] == match["right"]:
                match["void"] = "merged"

    @precondition(lambda self: len(self.items) > 4)
    @rule(n=indexes)
    def delete_item(self, n):
        item = self.items.pop(n % len(self.items))
        ledger.delete_items(self.board, Item.objects.filter(pk=item.pk))
        self.log = [match for match in self.log if item.pk not in (match["left"], match["right"])]

    @rule(
        change=st.sampled_from(
            [
                *({"rule": name} for name in ("elo", "football", "fifa")),
                *({"pairing": name} for name in ("random", "adaptive", "top")),
                *({"skip_is_draw": value} for value in (True, False)),
                {"k": 12.5},
                {"start_rating": -40},
            ]
        )
    )
    def update_settings(self, change):
        ledger.update_board(self.board, **change)
        self.settings |= {name: value for name, value in change.items() if name != "pairing"}

    @invariant()
    def check_against_reference(self):
        jobs.run_unfinished_jobs(self.board.pk)
        rules = dict(self.settings)
        start = rules.pop("start_rating")
        start_ratings = {item.pk: self.start_ratings[item.pk] or start for item in self.items}
        log = sorted(self.log, key=lambda match: (match["at"], match["id"]))
        expected = compute_reference_ratings(start_ratings=start_ratings, matches=log, **rules)
        for pk, *stored in Item.objects.filter(pk__in=start_ratings).values_list(
            "pk", "rating", "wins", "draws", "losses"
        ):
            assert stored == pytest.approx(expected[pk], abs=1e-9)
        assert ledger.verify_ratings(self.board) == []


@pytest.mark.django_db
@pytest.mark.parametrize("max_inline_rows", [batching.MAX_INLINE_ROWS, 2], ids=["inline", "by jobs"])
def test_ledger_ratings_equal_reference_implementation_after_random_operations(
    monkeypatch, request, max_inline_rows
):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", max_inline_rows)
    request.getfixturevalue("settings").VOTER_RATE = 10**6
    monkeypatch.setattr(match_log, "PAGE_SIZE", 3)  # so that small logs cross pages too
    hypothesis_settings = settings(
        max_examples=30 if max_inline_rows > 2 else 8,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(LedgerStateMachine, settings=hypothesis_settings)
