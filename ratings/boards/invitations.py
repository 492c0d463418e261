"""Personal invitation links for `invite` boards. A link can be opened any number of times."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from django.db.models import QuerySet

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra.database import Database, write_transaction
from ratings.ledger import audit_log
from ratings.ledger.erasure import get_reports_by_voter
from ratings.models import Board, Mention, Voter, VoterKey, VoterType
from ratings.models.fields import new_secret
from ratings.names import EMAIL_ADDRESS_PATTERN, compute_name_key
from ratings.plurals import format_count

MAX_INVITATIONS_PER_CALL = 20_000
MAX_NAME_LENGTH = 200


def get_invited_voters(board: Board) -> QuerySet[Voter]:
    return board.voters.filter(invitation__isnull=False).order_by("pk")


def parse_invitees(text: str) -> list[str]:
    """Split `text` into invitees: one per line, or several per line in an email recipient list."""
    return [
        " ".join(person.split())
        for line in text.splitlines()
        if line.strip()
        for person in _split_recipients(line)
    ]


def create_invitations(board: Board, names: Iterable[str], *, numbered: int = 0) -> list[Voter]:
    """Invite each name that has no invitation yet, and `numbered` anonymous people. Return the new voters."""
    names_by_key = {compute_name_key(name): _validate_name(name) for name in names if name.strip()}
    if len(names_by_key) + numbered > MAX_INVITATIONS_PER_CALL:
        raise ApplicationError(f"Invite at most {MAX_INVITATIONS_PER_CALL:,} people at a time.")
    with write_transaction() as db:
        db.lock_board(board.pk, shared=False)  # or a double click gives everyone two links
        existing_keys = set(map(compute_name_key, get_invited_voters(board).values_list("name", flat=True)))
        new_names = [name for key, name in names_by_key.items() if key not in existing_keys]
        # After every number in use, even by someone whose invitation is gone but whose votes are not.
        numbered_names = board.voters.filter(name__istartswith="Participant ").values_list("name", flat=True)
        participant_number_matches = [
            re.fullmatch(r"participant (\d{1,9})", key)
            for key in (*map(compute_name_key, numbered_names), *names_by_key)
        ]
        first_number = (
            max(
                [
                    len(existing_keys) + len(new_names),
                    *(int(match[1]) for match in participant_number_matches if match),
                ]
            )
            + 1
        )
        new_names += [f"Participant {number}" for number in range(first_number, first_number + numbered)]
        if new_names:
            audit_log.write_entry(board, f"Made {format_count(len(new_names), 'invitation')}.")
        return Voter.objects.bulk_create(
            Voter(board=board, key=_generate_voter_key(), name=name, invitation=new_secret())
            for name in new_names
        )


def invite_with_attributes(board: Board, attributes_by_name: Mapping[str, dict[str, str]]) -> None:
    """Invite each person in `attributes_by_name` and store their attributes.

    Existing invitees keep their link and gain the attributes.
    """
    attributes_by_name_key = {
        compute_name_key(name): attributes for name, attributes in attributes_by_name.items()
    }
    with ledger.lock_board(board) as board:
        create_invitations(board, attributes_by_name)
        changes = [
            (json.dumps(old_attributes | new_attributes), pk)
            for pk, name, old_attributes in get_invited_voters(board).values_list("pk", "name", "attributes")
            if (new_attributes := attributes_by_name_key.get(compute_name_key(name)))
            and old_attributes | new_attributes != old_attributes
        ]
        if changes:
            Database().update_many("ratings_voter", ["attributes"], changes)
            audit_log.write_entry(board, f"Set the attributes of {format_count(len(changes), 'invitation')}.")


def rename_invitation(board: Board, voter_id: int, name: str) -> None:
    """Set the name of the invited voter `voter_id`. The invitation link, votes and submitted items are
    unchanged.
    """
    name = _validate_name(" ".join(name.split()))
    with _edit_invited_voter(board, voter_id) as voter:
        other_names = get_invited_voters(board).exclude(pk=voter.pk).values_list("name", flat=True)
        if compute_name_key(name) in map(compute_name_key, other_names):
            raise ApplicationError(f"“{name}” is already invited. Add something that tells the two apart.")
        if name != voter.name:
            new_name = Mention(voter=voter, name=name)
            audit_log.write_entry(board, t"Renamed the invitation of {voter} to {new_name}.")
            voter.name = name


def set_revoked(board: Board, voter_id: int, *, revoked: bool) -> None:
    with _edit_invited_voter(board, voter_id) as voter:
        if voter.revoked != revoked:
            audit_log.write_entry(board, t"{'Revoked' if revoked else 'Restored'} the invitation of {voter}.")
            voter.revoked = revoked


def renew_invitation(board: Board, voter_id: int) -> None:
    """Replace the invitee's link and voter key, keeping their votes and reports.

    Outstanding ballots contain the old key and could be used to get further ballots, so the old key is
    assigned to a new, revoked Voter.
    """
    with ledger.lock_board(board):
        with _edit_invited_voter(board, voter_id) as voter:
            old_key = voter.key
            voter.key, voter.invitation, voter.revoked = _generate_voter_key(), new_secret(), False
        Voter.objects.create(board=board, key=old_key, revoked=True)
        get_reports_by_voter(board, old_key).update(reporter=voter.key)
        audit_log.write_entry(board, t"Gave {voter} a new link. The old one no longer works.")


def delete_invitation(board: Board, voter_id: int) -> None:
    """Delete the voter's invitation link. The Voter row is kept as revoked, so outstanding ballots are
    rejected.

    If no other data is stored about the voter, the voter's name and attributes are deleted, including from
    the audit log. Otherwise the name is kept, so that an organiser can find and erase the voter.
    """
    with _edit_invited_voter(board, voter_id) as voter:
        has_participated = voter.matches.exists() or voter.entries.exists()
        log_suffix = " Their votes and entries stay." if has_participated else ""
        audit_log.write_entry(board, t"Deleted the invitation of {voter}.{log_suffix}")
        voter.invitation, voter.revoked = None, True
        if not (
            has_participated
            or hasattr(voter, "participant")
            or get_reports_by_voter(board, voter.key).exists()
        ):
            voter.name, voter.attributes = "", {}
            voter.mentions.all().delete()


@contextmanager
def _edit_invited_voter(board: Board, voter_id: int) -> Iterator[Voter]:
    with ledger.lock_board(board, items_changed=True):
        voter = get_invited_voters(board).filter(pk=voter_id).first()
        if voter is None:
            raise ApplicationError("That invitation has been deleted.", code="not_found", status=404)
        yield voter
        voter.save()


def _generate_voter_key() -> VoterKey:
    return VoterKey.build(VoterType.INVITED, secrets.token_hex(12))


def _validate_name(name: str) -> str:
    if not (name := name.strip()):
        raise ApplicationError("Give the person's name or address.")
    if len(name) > MAX_NAME_LENGTH or "\0" in name:
        raise ApplicationError(
            f"“{name[:40]}…” is not a name of at most {MAX_NAME_LENGTH} characters. "
            "Put one person on each line."
        )
    return name


def _split_recipients(line: str) -> list[str]:
    line = line.strip(" \t,;")
    # Mail programs give someone without a name their address for one: "a@x.org" <a@x.org>.
    addresses = list(
        {address[1].casefold(): address for address in EMAIL_ADDRESS_PATTERN.finditer(line)}.values()
    )
    addresses.sort(key=lambda address: address.start())
    is_spreadsheet_row = "\t" in line and not all("@" in cell for cell in line.split("\t") if cell.strip())
    if len(addresses) < 2 or is_spreadsheet_row:  # a spreadsheet's row with a name is one person
        return [line] if line else []
    if addresses[-1].end() == len(line):
        boundaries = [address.end() for address in addresses[:-1]]
    elif addresses[0].start() == 0:
        boundaries = [address.start() for address in addresses[1:]]
    else:
        raise ApplicationError(f"“{line[:60]}” has several addresses. Put one person on each line.")
    recipients = (
        line[start:end] for start, end in zip([0, *boundaries], [*boundaries, len(line)], strict=True)
    )
    return [recipient.strip(" \t,;").removeprefix("and ") for recipient in recipients]
