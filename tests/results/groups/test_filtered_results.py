import csv
import io
import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from ratings import ledger
from ratings.infra import jobs
from ratings.ledger.breakdowns import publish_breakdowns
from ratings.ledger.erasure import erase_voter
from ratings.models import Voter
from ratings.models.board import ShownBreakdown
from ratings.results import result_cache
from tests.results.groups.office import add_team_voters

RESULTS_URL, COMPARE_URL, API_URL = (
    "/b/office/results/",
    "/b/office/results/compare/",
    "/api/boards/office/results",
)
DESIGN = {"where": "team=Design"}


def extract_item_names(page):
    return "".join(re.findall(r'<span class="name">(.)</span>', page.text.partition('class="win-matrix"')[0]))


def run_leaderboard_command(*arguments):
    out = io.StringIO()
    call_command("leaderboard", "office", "--format=csv", *arguments, stdout=out)
    return out.getvalue()


def read_body(response):
    return b"".join(response).decode()


def publish_and_close(board, *keys):
    publish_breakdowns(board, keys)
    ledger.update_board(board, status="closed")


def test_command_api_page_and_download_give_same_filtered_results(office, admin_client):
    query = {"where": ["team=Design", "track=Games"], "from": "2024-03-09", "to": "2024-03-12"}
    printed = run_leaderboard_command(
        "--by=fit", "--where=team=Design", "--where=track=Games", "--from=2024-03-09", "--to=2024-03-12"
    )
    rows, api_result = list(csv.DictReader(io.StringIO(printed))), admin_client.get(API_URL, query).json()
    assert (
        [row["name"] for row in rows]
        == list("FBD")
        == list(extract_item_names(admin_client.get(RESULTS_URL, query)))
    )
    assert [float(row["fit"]) for row in rows] == pytest.approx([row["fit"] for row in api_result["items"]])
    assert api_result["votes"] == 4 * 24
    link = re.search(r'href="([^"]*)">Download these', admin_client.get(RESULTS_URL, query).text)[1]
    assert read_body(admin_client.get(link.replace("&amp;", "&"))) == printed
    assert extract_item_names(admin_client.get(RESULTS_URL))[0] == "A"


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ({"where": "team"}, 400, "ATTRIBUTE=VALUE"),
        ({"where": "team=\0"}, 400, "ATTRIBUTE=VALUE"),
        ({"where": "team=Sails"}, 404, "Nothing on this board has team=Sails."),
        ({"where": "te\"a'm%s=x"}, 404, "Nothing on this board has"),
        ({"where": [f"team={n}" for n in range(51)]}, 400, "at most 50"),
        ({"from": "3 May"}, 400, "not a date"),
        ({"to": "9999-12-31"}, 400, "not a date"),
        ({"from": "2024-03-05", "to": "2024-03-04"}, 400, "comes before"),
        ({"question": "2"}, 404, "no such question"),
        ({"from": "2030-01-01"}, 200, "too little to rank"),
    ],
)
def test_invalid_results_filter_returns_expected_http_status_and_error_message(
    office, admin_client, query, status, message
):
    page = admin_client.get(RESULTS_URL, query)
    assert (page.status_code, admin_client.get(API_URL, query).status_code) == (status, status)
    assert message in page.text


def test_filter_on_attribute_of_both_voters_and_items_requires_voter_or_item_prefix(office):
    office.voters.filter(key="n0").update(attributes={"track": "Web"})
    with pytest.raises(CommandError, match=re.escape("voter.track=Web, item.track=Web")):
        run_leaderboard_command("--where=track=Web")
    assert len(run_leaderboard_command("--where=item.track=Web").splitlines()) == 1 + 3


def test_filter_form_is_hidden_without_available_attributes(office, board, admin_client):
    assert "Filter the results" in admin_client.get(RESULTS_URL).text
    assert "Filter the results" not in admin_client.get("/b/demo/results/").text
    assert "Filter the results" not in Client().get(RESULTS_URL).text


def test_visitors_can_filter_only_by_published_attributes_and_by_voter_attributes_only_after_close(
    office, admin_client
):
    def is_allowed(query):
        for url in RESULTS_URL, f"{RESULTS_URL}rows/":  # warm the caches as an organiser first
            admin_client.get(url, query)
        [status] = {
            Client().get(url, query).status_code for url in (RESULTS_URL, f"{RESULTS_URL}rows/", API_URL)
        }
        return {200: True, 403: False}[status]

    assert not is_allowed({"where": "track=Web"})
    admin_url = reverse("admin:ratings_board_breakdowns", args=[office.pk])
    page = admin_client.post(admin_url, {"publish": ["item.track", "voter.team"]}, follow=True)
    assert "when voting closes, as things stand: Design, Sales, Legal." in page.text
    assert office.history.filter(redacted_text="Published the results by voters’ “team”.").exists()
    assert is_allowed({"where": "track=Web"})
    assert not is_allowed(DESIGN)
    assert "Design" not in Client().get(RESULTS_URL).text + Client().get(COMPARE_URL).text
    ledger.update_board(office, status="closed")
    assert is_allowed(DESIGN)
    assert extract_item_names(Client().get(RESULTS_URL, DESIGN))[0] == "F"
    for query in {"where": "2024=1"}, {"where": ["team=Design", "team=Sales"]}, DESIGN | {"to": "2024-03-08"}:
        assert not is_allowed(query)
    admin_client.post(admin_url)
    assert not is_allowed(DESIGN)


def test_voter_group_results_return_403_when_set_difference_would_identify_individual_voters(office, client):
    add_team_voters(office, ["Board"])
    Voter.objects.bulk_create(
        Voter(board=office, key=f"b{n}", attributes={"team": "Board"}) for n in range(9)
    )
    publish_and_close(office, "voter.team")
    teams = "Design", "Sales", "Legal", "Board"
    assert [client.get(API_URL, {"where": f"team={team}"}).status_code for team in teams] == [
        200,
        200,
        403,
        403,
    ]
    assert "Legal" not in client.get(RESULTS_URL).text
    assert client.get(COMPARE_URL, {"second": "team=Legal"}).status_code == 403


def test_disclosure_check_denies_new_voter_groups_that_conflict_with_previously_shown_groups(office, client):
    publish_and_close(office, "voter.2024")
    assert client.get(API_URL, {"where": "2024=1"}).status_code == 200
    publish_breakdowns(office, ["voter.team"])
    assert [client.get(API_URL, query).status_code for query in ({"where": "2024=1"}, DESIGN)] == [403, 403]


def move_voter_to_legal_team(board, voter):
    with ledger.lock_board(board):
        board.voters.filter(pk=voter).update(attributes={"team": "Legal"})


def record_vote_after_reopening(board, voter):
    ledger.update_board(board, status="open")
    publish_breakdowns(board, [])
    left, right = board.items.all()[:2]
    ledger.record_match(board, left=left, right=right, outcome="left", voter_id=voter)
    publish_and_close(board, "voter.team")


@pytest.mark.parametrize(
    "change",
    [
        lambda board, voter: ledger.void_voters(board, [voter]),
        erase_voter,
        move_voter_to_legal_team,
        record_vote_after_reopening,
    ],
)
def test_published_voter_group_results_return_403_after_one_voter_changes(
    office, client, admin_client, change
):
    admin_url = reverse("admin:ratings_board_breakdowns", args=[office.pk])
    publish_and_close(office, "voter.team")
    assert client.get(COMPARE_URL).status_code == 200
    change(office, office.voters.get(key="n6").pk)
    for url in API_URL, RESULTS_URL, f"{RESULTS_URL}rows/":
        assert [client.get(url, query).status_code for query in (DESIGN, {"where": "team=Sales"})] == [
            403
        ] * 2
    assert "Design" not in client.get(COMPARE_URL).text
    assert "Groups of voters are withheld" in admin_client.get(admin_url).text
    assert "are withheld" not in admin_client.post(admin_url, {"again": ""}, follow=True).text
    assert client.get(API_URL, DESIGN).status_code == 200


def test_voter_group_results_stay_visible_when_data_is_unchanged_since_first_shown(
    office, client, admin_client
):
    publish_and_close(office, "voter.team")
    admin_client.get(API_URL, DESIGN)
    first, second = (office.voters.get(key=key).pk for key in ("n0", "n6"))
    ledger.void_voters(office, [first])
    assert client.get(API_URL, DESIGN).status_code == 200
    ledger.void_voters(office, [second])
    ledger.restore_voters(office, [second])
    ledger.update_board(office, title="Renamed")
    assert client.get(API_URL, DESIGN).status_code == 200


def test_voter_group_comparison_page_labels_only_statistically_significant_differences(office, client):
    publish_and_close(office, "voter.team")
    page = client.get(COMPARE_URL, {"first": "team=Sales", "second": "team=Design"})
    assert extract_item_names(page)[0] == "F"
    assert "Rated higher by Design" in page.text
    assert "Legal and Design really differ" in client.get(COMPARE_URL, {"where": "team=Legal"}).text
    similar_page = client.get(COMPARE_URL, {"first": "team=Sales", "second": "team=Legal"})
    assert "No clear difference between Sales and Legal." in similar_page.text
    assert "Rated higher" not in similar_page.text
    same = client.get(COMPARE_URL, {"first": "team=Sales", "second": "team=Sales"})
    assert (same.status_code, "Choose two different values" in same.text) == (400, True)


def test_comparison_with_one_voter_group_shows_notice_and_no_significant_differences(office, admin_client):
    query = {"first": "team=Sales", "second": "team=Design", "to": "2024-03-08"}
    page = admin_client.get(COMPARE_URL, query)
    assert "A group of one person" in page.text
    assert "Rated higher" not in page.text


def test_large_board_computes_filtered_results_in_job_and_queues_none_for_rejected_filter(
    office, client, monkeypatch, run_jobs
):
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 10)
    publish_and_close(office, "voter.team")
    for _step in "list the groups", "fit this one":
        assert client.get(API_URL, DESIGN).status_code == 202
        run_jobs()
    assert client.get(API_URL, DESIGN).json()["items"][0]["name"] == "F"
    for day in range(1, 9):
        for query in {"from": f"2024-03-0{day}"}, {"where": f"team={day}"}, {"question": day + 1}:
            assert client.get(API_URL, query).status_code in (403, 404)
    assert not any(
        jobs.list_unfinished_jobs(office.pk, lane)
        for lane in (jobs.QueueType.RESULTS, jobs.QueueType.VARIANTS)
    )
    assert office.stored_results.count() == 2

    ledger.void_voters(office, [office.voters.get(key=f"n{number}").pk for number in (6, 7)])
    assert client.get(API_URL, DESIGN).status_code == 202
    run_jobs()
    assert client.get(API_URL, DESIGN).status_code == 403


def test_deleting_board_deletes_records_of_voter_groups_shown_to_visitors(office, client, run_jobs):
    publish_and_close(office, "voter.team")
    client.get(API_URL, DESIGN)
    assert ShownBreakdown.objects.exists()
    ledger.delete_board(office)
    run_jobs()
    assert not ShownBreakdown.objects.exists()
