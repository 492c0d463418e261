"""Read-only pages and commands, by board type. `BoardFixture.placeholders` fills in the braces.

A page is requested as a visitor, unless its name starts with "admin" or ends with "organiser".
"""

from functools import partial

from tests.benchmarks.entry_point_types import EntryPoint

PAGES = {
    "plain": {
        "voting page": "{page}/",
        "home page": "/",
        "embed": "{page}/embed/",
        "leaderboard": "{page}/leaderboard/",
        "leaderboard, live rows": "{page}/leaderboard/rows/",
        "leaderboard, last page": "{page}/leaderboard/?page={last_page}",
        "leaderboard, search": "{page}/leaderboard/?q=coral+fern",
        "leaderboard, search that finds nothing": "{page}/leaderboard/?q=zebra",
        "item": "{page}/items/{middling}/",
        "head to head": "{page}/versus/?a={leader}&b={middling}",
        "results": "{page}/results/",
        "results, live rows": "{page}/results/rows/",
        "results, last page": "{page}/results/?page={last_page}",
        "results, organiser": "{page}/results/",
        "own ranking, heaviest voter": "{page}/results/mine/",
        "gallery": "{page}/gallery/",
        "presenter": "{page}/present/",
        "presenter, live rows": "{page}/present/rows/",
        "entry form": "{page}/enter/",
        "report form": "{page}/items/{leader}/report/",
        "health": "/healthz",
        "may a large body be sent": "/may-send",
        "login form": "/accounts/login/",
        "account, organiser": "/accounts/logout/",
        "password form, organiser": "/accounts/password/",
        "API schema": "/api/openapi.json",
        "API ballot": "{api}/ballot",
        "API leaderboard": "{api}/leaderboard",
        "API results": "{api}/results",
        "API boards, organiser": "/api/boards",
        "API board, organiser": "{api}",
        "API items, organiser": "{api}/items",
        "API matches, organiser": "{api}/matches",
        "admin home": "/admin/",
        "admin boards": "/admin/ratings/board/",
        "admin new board": "/admin/ratings/board/add/",
        "admin accounts": "/admin/auth/user/",
        "admin new account": "/admin/auth/user/add/",
        "admin account": "/admin/auth/user/{user}/change/",
        "admin account's password": "/admin/auth/user/{user}/password/",
        "admin account's history": "/admin/auth/user/{user}/history/",
        "admin delete an account (asking)": "/admin/auth/user/{user}/delete/",
        "admin form sent twice": "/admin/sent/unknown/",
        "admin tokens": "/admin/ratings/token/",
        "admin overview": "{screen}/",
        "admin settings": "{screen}/change/",
        "admin items": "{items}",
        "admin items, search": "{items}&q=coral+fern",
        "admin item": "/admin/ratings/item/{leader}/change/",
        "admin item names": "{screen}/items/names/?q=coral",
        "admin add items": "{screen}/items/add/",
        "admin delete items (asking)": "{screen}/items/delete/?item={middling}",
        "admin attributes": "{screen}/attributes/",
        "admin matches": "{matches}",
        "admin matches, search": "{matches}&q=coral+fern",
        "admin matches, voided": "{matches}&voided=1",
        "admin matches, one item": "{matches}&item={middling}",
        "admin matches, heaviest voter": "{matches}&voter={voter}",
        "admin match": "/admin/ratings/match/{match}/change/",
        "admin result form": "{screen}/result/",
        "admin voter checks": "{screen}/voters/",
        "admin voter checks, filtered": "{screen}/voters/?fewest=45",
        "admin moderation": "{screen}/moderation/",
        "admin QR code": "{screen}/qr.png",
        "admin organisers": "{screen}/organisers/",
        "admin competitions": "{screen}/competitions/",
        "admin import": "{screen}/import/matches/",
        "admin downloads": "{screen}/downloads/",
        "admin history": "{screen}/history/",
        "admin delete (asking)": "{screen}/delete/",
    },
    "ladder": {
        "ladder": "{page}/leaderboard/",
        "ladder, active players": "{page}/leaderboard/?active=30",
        "ladder, on a past day": "{page}/leaderboard/?on={past_day}",
        "ladder, search": "{page}/leaderboard/?q=coral+fern",
    },
    "study": {
        "study, opening page": "{page}/?id=newcomer",
        "study, voting page": "{page}/?id=P0",
        "results of a group, organiser": "{page}/results/?where=team=amber",
        "results of question 2": "{page}/results/?question=2",
        "results of some items, organiser": "{page}/results/?where=shade=coral",
        "two groups compared, organiser": "{page}/results/compare/",
        "all questions": "{page}/results/questions/",
        "admin study overview": "{screen}/",
        "admin study": "{screen}/study/",
        "admin check pairs": "{screen}/study/checks/",
        "admin participants": "{screen}/study/participants/",
        "admin participants, search": "{screen}/study/participants/?q=P11",
        "admin erase (asking)": "{screen}/study/participants/{voter}/erase/",
        "admin study attributes": "{screen}/attributes/",
        "admin breakdowns": "{screen}/breakdowns/",
        "admin notes": "{screen}/notes/",
        "admin notes on an item": "{screen}/notes/{middling}/",
        "admin top without a voter": "{screen}/voters/preview/?voter={voter}",
    },
    "arena": {
        "arena, voting page": "{page}/",
        "arena, model": "{page}/items/{middling}/",
        "arena, head to head": "{page}/versus/?a={leader}&b={middling}",
        "arena, results": "{page}/results/",
        "arena, results of a category": "{page}/results/?where=category=coral",
        "arena, results without length": "{page}/results/?length_control=1",
        "admin arena overview": "{screen}/",
        "admin prompts": "{screen}/prompts/",
        "admin prompts, search": "{screen}/prompts/?q=coral+fern",
        "admin prompt": "{screen}/prompts/{prompt}/",
        "admin add outputs": "{screen}/import/outputs/",
    },
    "sorting": {
        "sorting, voting page, organiser": "{page}/",
        "gallery of the best of each burst, organiser": "{page}/gallery/?show=best",
        "admin winners": "{screen}/winners/",
        "admin winners' sidecars": "{screen}/winners/?top=10&download=zip",
    },
    "learning": {
        "learning, voting page": "{page}/",
        "learning, results": "{page}/results/",
        "admin learning overview": "{screen}/",
    },
}
# These are also timed with empty caches and no stored results, until the jobs that they start finish.
COLD_CACHE_PAGES = {
    *("results", "admin voter checks", "admin overview", "ladder", "ladder, on a past day"),
    *(
        "results of a group, organiser",
        "results of question 2",
        "admin top without a voter",
        "admin study overview",
    ),
    *("arena, voting page", "arena, results", "arena, results without length"),
    *("learning, voting page", "learning, results"),
}
DOWNLOADS = {
    "study": {
        "admin download of all questions": "{screen}/downloads/questions.csv?since=0",
        "admin download of matches": "{screen}/downloads/matches.json",
    },
    "arena": {"API download of battles, organiser": "{api}/downloads/battles.jsonl"},
}
COMMANDS = {
    "plain": [
        "--help",
        "leaderboard plain",
        "leaderboard plain --format csv",
        "leaderboard plain --by fit --format json",
        "export_items plain",
        "export_matches plain",
        "export_voters plain",
        "verify",
        "repair_media",
    ],
    "study": ["export_matches study --question 2", "export_notes study", "export_voters study"],
    "arena": ["export_battles arena", "export_preferences arena"],
    "learning": ["learn learning"],
}


def _warm_stored_results(command_line, fixture):
    """Run a command that prints stored results once, untimed. Cold entry points time their computation."""
    if (
        "--by fit" in command_line or "export_voters" in command_line
    ) and command_line not in fixture.placeholders:
        fixture.placeholders[command_line] = fixture.run_command(*command_line.split())


def iter_read_only_entry_points():
    for board_type, pages in PAGES.items():
        for name, url in pages.items():
            if name in COLD_CACHE_PAGES:
                cold_entry_point = EntryPoint(
                    f"{name}, cold",
                    board_type,
                    f"GET {url}",
                    lambda fixture: fixture.clear_caches(),
                    is_long_running=True,
                )
                yield (
                    cold_entry_point._replace(expected_job="refresh_result")
                    if name == "results"
                    else cold_entry_point
                )
            yield EntryPoint(name, board_type, f"GET {url}")
    for board_type, pages in DOWNLOADS.items():
        yield from (
            EntryPoint(name, board_type, f"GET {url}", is_long_running=True) for name, url in pages.items()
        )
    for board_type, command_lines in COMMANDS.items():
        for command_line in command_lines:
            yield EntryPoint(
                f"`{command_line}`",
                board_type,
                f"facemash {command_line}",
                partial(_warm_stored_results, command_line),
                is_long_running=True,
            )
