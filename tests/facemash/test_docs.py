"""Links in the documentation, and the README's example commands."""

import re
import shlex

from django.core.management import call_command

from ratings.models import Board
from tests.servers import ROOT

DOCS_PAGES = sorted(ROOT.glob("docs/*.md"))
README = ROOT / "README.md"


def strip_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def get_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", strip_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_documentation_links_resolve_to_existing_files_and_headings():
    broken_links = []
    for page in [README, ROOT / "CHANGELOG.md", *DOCS_PAGES]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", strip_code_blocks(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in get_anchors(target)):
                broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []


def test_readme_last_section_lists_every_docs_page():
    table = README.read_text().rpartition("\n## ")[2]
    assert sorted(re.findall(r"\(docs/(\w+\.md)\)", table)) == [page.name for page in DOCS_PAGES]


def test_readme_create_board_examples_create_boards_with_documented_settings(db):
    for line in re.findall(r"`facemash (create_board .*?)`", README.read_text()):
        call_command(*shlex.split(line))
    club, faces, league = Board.objects.order_by("slug")
    assert (club.entries, club.access) == ("pictures", "invite")
    assert (faces.is_study, faces.access, faces.quota) == (True, "link", 40)
    assert (league.takes_votes, league.access) == (False, "public")
