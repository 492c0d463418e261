"""The `facemash create_board` command."""

from argparse import ArgumentParser
from typing import Any

from ratings import ledger
from ratings.boards.kinds import DEFAULT_KIND, get_kinds
from ratings.errors import ApplicationError
from ratings.features.learning import encoders
from ratings.features.studies.configuration import update_study
from ratings.features.studies.identity import build_entry_path
from ratings.infra.database import write_transaction
from ratings.management import base
from ratings.models import Board

BOARD_FIELD_OPTIONS = ("title", "rule", "k", "start_rating", "top", "learn", "time_zone", "quota")


class Command(base.Command):
    help = "Create a board."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="its name in URLs and commands, such as best-logo")
        parser.add_argument(
            "--kind",
            choices=sorted(get_kinds(), key=lambda name: name == "arena"),  # --help lists it last
            default=DEFAULT_KIND,
            help="how it works; an arena compares models, and sort is for your own pictures (%(default)s)",
        )
        parser.add_argument("--title", help="the question that voters are asked")
        parser.add_argument(
            "--rule", choices=Board.Rule.values, help="how a match moves ratings (%(default)s)"
        )
        parser.add_argument("--k", type=float, help="the weight of a match under elo (%(default)s)")
        parser.add_argument(
            "--start", dest="start_rating", type=float, help="the starting rating (%(default)s)"
        )
        parser.add_argument(
            "--pairing",
            choices=Board.Pairing.values,
            help="how pairs are chosen (random; adaptive with --learn)",
        )
        parser.add_argument(
            "--learn", action="store_true", help="learn from the pictures or texts, to need fewer votes"
        )
        parser.add_argument("--top", type=int, help="how many to find under --pairing top (%(default)s)")
        parser.add_argument(
            "--access",
            choices=Board.Access.values,
            help="who may see and vote (public; link for a study)",
        )
        parser.add_argument("--time-zone", help="for dates in files and on pages (%(default)s)")
        parser.add_argument("--quota", type=int, help="how many votes each person is asked for")
        parser.add_argument(
            "--participant", metavar="PARAMETER", help="the link's parameter that holds a participant's ID"
        )
        parser.add_argument("--code", help="a completion code for those who finish")
        parser.set_defaults(**{name: getattr(Board(), name) for name in BOARD_FIELD_OPTIONS})

    def handle(self, *args: Any, **options: Any) -> None:
        board_fields = {name: options[name] for name in BOARD_FIELD_OPTIONS}
        board_fields |= {name: options[name] for name in ("pairing", "access") if options[name]}
        kind_settings = dict(get_kinds()[options["kind"]].settings)
        for name, value in kind_settings.items():
            if options.get(name) not in (None, value):
                raise ApplicationError(f"--kind {options['kind']} needs --{name} {value}.")
        study_fields = {name: options[name].strip() for name in ("participant", "code") if options[name]}
        board_fields["is_study"] = bool(study_fields)
        with write_transaction():
            board = ledger.create_board(slug=options["slug"], **board_fields | kind_settings)
            if study_fields:
                update_study(board, **study_fields)
        self.print_message(f"Created “{board.title}” at {build_entry_path(board, 'ID')}")
        if board.learn and (missing_extra_message := encoders.get_missing_extra_message()):
            self.print_message(missing_extra_message)
