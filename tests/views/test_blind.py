"""Nothing that a blind judge receives follows the order in which the items were added."""

import re

import pytest
from django.test import Client

from ratings import ledger
from ratings.models import Item
from ratings.results import leaderboard

FIRST_PRIMARY_KEY = 7_654_300  # seven digits, which no entry number has


@pytest.fixture
def board(make_board):
    """Made blind after its items were added."""
    board = make_board(items=0)
    ledger.add_items(
        board, [Item(pk=FIRST_PRIMARY_KEY + n, name=f"Pupil {n}", description="Essay") for n in range(14)]
    )
    ledger.update_board(board, blind=True)
    return board


def get_entry_numbers(board):
    return list(board.items.order_by("pk").values_list("number", flat=True))


def test_blind_board_item_numbers_are_unique_and_not_in_insertion_order(board):
    assert len(set(get_entry_numbers(board))) == 14
    assert get_entry_numbers(board) != sorted(get_entry_numbers(board))


def test_blind_item_numbers_stay_unique_when_item_count_exceeds_number_range(make_board, monkeypatch):
    monkeypatch.setattr("ratings.models.fields.ENTRY_NUMBERS", range(10, 100))
    board = make_board(items=0)
    for _ in range(3):
        ledger.add_items(board, [Item(name="Essay") for _ in range(15)])
    assert max(get_entry_numbers(board)) < 100
    ledger.add_items(board, [Item(name="Essay") for _ in range(60)])
    assert len(set(get_entry_numbers(board))) == 105


@pytest.mark.parametrize("rule", ["elo", "football"])
def test_blind_board_pages_hide_item_names_and_primary_keys_and_have_no_broken_links(client, board, rule):
    ledger.update_board(board, rule=rule)
    ballot = client.get("/api/boards/demo/ballot").json()
    vote = client.post(
        "/api/boards/demo/votes", {"ballot": ballot["ballot"], "choice": "left"}, "application/json"
    )
    assert vote.json()["counted"]
    assert board.matches.get().left.number == ballot["left"]["id"]
    texts, visited_paths = [vote.text, client.get("/b/demo/").text], set()
    ledger.update_board(board, status="closed")
    pending_paths = [
        f"/b/demo/{page}/" for page in ("leaderboard", "results", "results/mine", "present", "versus")
    ]
    pending_paths += ["/api/boards/demo/leaderboard", "/api/boards/demo/results"]
    while pending_paths:
        if (path := pending_paths.pop()) not in visited_paths:
            visited_paths.add(path)
            page = client.get(path)
            assert page.status_code == 200, path
            texts.append(page.text)
            pending_paths += [
                link.replace("&amp;", "&") for link in re.findall(r'href="(/b/demo/[iv][^"]+)', page.text)
            ]
    assert f"/b/demo/items/{ballot['left']['id']}/report/" in visited_paths
    assert not re.search(r"\b76543\d\d\b|Pupil", " ".join(texts))
    assert Client().get(f"/b/demo/items/{FIRST_PRIMARY_KEY}/").status_code == 404


@pytest.mark.parametrize("table", ["leaderboard", "results"])
def test_blind_board_orders_tied_items_by_entry_number(client, board, table):
    rows = client.get(f"/api/boards/demo/{table}").json()["items"]
    assert [row["id"] for row in rows] == sorted(get_entry_numbers(board))
    assert [row["name"] for row in rows] == [f"Entry {row['id']}" for row in rows]


def test_tied_items_share_rank_one_on_second_leaderboard_page(board):
    rows = leaderboard.get_leaderboard_page(board, page_number=2, page_size=5, names=False).rows
    assert [(row["id"], row["rank"]) for row in rows] == [
        (number, 1) for number in sorted(get_entry_numbers(board))[5:10]
    ]
