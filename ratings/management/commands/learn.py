"""The `facemash learn` command."""

from argparse import ArgumentParser
from typing import Any

from ratings.errors import ApplicationError
from ratings.features.learning.embedding import embed_items
from ratings.management import base
lazy from ratings.features.learning.pair_plans import guides


class Command(base.Command):
    help = "Read whatever pictures or texts of a learning board have not been read, and wait."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")

    def handle(self, *args: Any, **options: Any) -> None:
        board = self.get_up_to_date_board(options["slug"])
        if not board.learn:
            raise ApplicationError(
                f"“{board}” does not learn. Switch that on in its settings, or use `create_board --learn`."
            )
        initial_count = board.embeddings.count()
        result = embed_items.run(board.pk)
        board.refresh_from_db()
        guides.get(board, wait=True)  # so that the first pair already uses the new embeddings
        total_count = board.embeddings.count()
        self.print_message(
            f"Items read: {max(result['read'], total_count - initial_count):,} now, {total_count:,} in all."
        )
        if result["lost"]:
            raise ApplicationError(f"Pictures whose files are missing: {result['lost']:,}.")
