"""Export of a board's items, matches and leaderboard. Item and match exports can be imported again."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from operator import itemgetter

from django.db.models import Q

from ratings.boards.cards import ENTRANT_NAME, list_attribute_names
from ratings.infra.database import from_db_datetime, read_snapshot
from ratings.ledger import RatingCalculator
from ratings.maths.elo.rules import FLAT_PRIOR_SD
from ratings.media.file_types import get_suffix
from ratings.media.sources import RAW_SUFFIXES
from ratings.models import Board, Item, Match, Original, VoterKey, VoterType
from ratings.names import compute_header_key
from ratings.results import fit, leaderboard
from ratings.results.selection import DEFAULT_SELECTION, Selection
from ratings.tables.writers import ATTRIBUTE_PREFIX, WRITERS, ExportRow

LEADERBOARD_COLUMNS = ("id", "rank", "name", "rating", "wins", "draws", "losses")
FIT_COLUMNS = (
    *(*LEADERBOARD_COLUMNS, "fit", "fit_low", "fit_high", "rank_best", "rank_worst", "chance_best"),
    *("logit", "se", "infit", "outfit"),
)
ITEM_COLUMNS = ("id", "name", "description", "link", "rating", "retired", "taken_down", "entrant")
PATH_COLUMNS = ("path", "raw_path")  # `raw_path` is for a camera raw file imported with its JPEG
TAKEN_DOWN_COLUMNS = ("left_taken_down", "right_taken_down")
MATCH_COLUMNS = (
    *("left", "right", "winner", "id", "left_id", "right_id", "voter", "time", "response_ms", "skipped"),
    *("left_score", "right_score", "competition", "weight", "neutral", "knockout", "shootout_winner"),
    *("left_before", "right_before", "left_after", "right_after"),
)


def export_items(board: Board, file_format: str) -> Iterator[str]:
    """Return the export, in text chunks, of every item that is visible or has played a match. The `rating`
    column is the starting rating.
    """
    attribute_keys = list_attribute_names(board)
    paths = _get_paths_by_item(board)
    path_columns = PATH_COLUMNS[: max(map(len, paths.values()), default=1)]
    columns = (
        *ITEM_COLUMNS,
        *path_columns,
        *build_attribute_headers(attribute_keys, ITEM_COLUMNS + PATH_COLUMNS),
    )
    return WRITERS[file_format](columns, _iter_item_rows(board, attribute_keys, paths, len(path_columns)))


def _get_paths_by_item(board: Board) -> dict[int, list[str]]:
    """Return the paths of each item's imported source files by item id, with a JPEG before its camera raw
    file.
    """
    paths = defaultdict(list)
    rows = Original.objects.filter(item__board=board).order_by("pk").values_list("item", "path")
    for item_id, path in sorted(rows, key=lambda row: get_suffix(row[1]) in RAW_SUFFIXES):
        paths[item_id].append(path)
    return dict(paths)


def build_attribute_headers(names: list[str], builtin_columns: tuple[str, ...]) -> list[str]:
    """Return a column header for each attribute name in `names`. A name that collides with one of
    `builtin_columns` gets ATTRIBUTE_PREFIX.
    """
    builtin_keys = set(map(compute_header_key, builtin_columns))
    return [ATTRIBUTE_PREFIX * (compute_header_key(name) in builtin_keys) + name for name in names]


def export_matches(board: Board, file_format: str) -> Iterator[str]:
    """Return the export, in text chunks, of the matches that count towards ratings, oldest first. If any
    played item is hidden from visitors, add the columns `left_taken_down` and `right_taken_down`.
    """
    played_items = board.items.filter(last_played_at__isnull=False, merged_into=None)
    matches_with_tie_reason = board.matches.filter(tie_reason__gt="")  # this filter uses an index
    both_bad = (
        board.choices == Board.Choices.BOTH_BAD
        or matches_with_tie_reason.filter(tie_reason=Match.TieReason.BOTH_BAD).exists()
    )
    columns, rows = (
        MATCH_COLUMNS + ("both_bad",) * both_bad + ("prompt_id",) * board.type.has_prompts,
        iter_match_rows(board, both_bad=both_bad),
    )
    if hidden_ids := set(played_items.exclude(status__in=Item.SHOWN).values_list("pk", flat=True)):
        left_index, right_index = map(MATCH_COLUMNS.index, ("left_id", "right_id"))
        columns += TAKEN_DOWN_COLUMNS
        rows = ((*row, row[left_index] in hidden_ids, row[right_index] in hidden_ids) for row in rows)
    return WRITERS[file_format](columns, rows)


def export_leaderboard(board: Board, file_format: str) -> Iterator[str]:
    return WRITERS[file_format](*build_leaderboard_table(board, by="rating"))


def export_fit(
    board: Board, file_format: str, *, since: datetime, selection: Selection = DEFAULT_SELECTION
) -> Iterator[str]:
    """Return the export, in text chunks, of the Bradley-Terry ranking. Raise ResultsPendingError until a
    computed ranking includes all votes cast before `since`.
    """
    rows = fit.iter_fit_rows(fit.get_fit(board, selection, since=since))
    columns = _get_fit_columns(board)
    return WRITERS[file_format](columns, map(itemgetter(*columns), rows))


def _get_fit_columns(board: Board) -> tuple[str, ...]:
    return FIT_COLUMNS + board.type.extra_fit_columns


EXPORTS: dict[str, Callable[[Board, str], Iterator[str]]] = {
    "leaderboard": export_leaderboard,
    "items": export_items,
    "matches": export_matches,
}


def build_leaderboard_table(
    board: Board, *, by: str, flat_prior: bool = False, selection: Selection = DEFAULT_SELECTION
) -> tuple[tuple[str, ...], Iterator[ExportRow]]:
    """Return the leaderboard's column names and its rows in rank order: by rating if `by` is “rating”, or
    else by Bradley-Terry fit. The `entrant` and `entry_number` columns come last, if the board uses them.
    """
    columns: tuple[str, ...]
    if by == "rating":
        columns, rows = LEADERBOARD_COLUMNS, leaderboard.iter_leaderboard_rows(board)
    else:
        prior_sd = FLAT_PRIOR_SD if flat_prior else None
        columns, rows = _get_fit_columns(board), fit.export_fit_rows(board, selection, prior_sd=prior_sd)
    entrant_names_by_item = dict(
        board.items.annotate(entrant_name=ENTRANT_NAME)
        .exclude(entrant_name="")
        .values_list("pk", "entrant_name")
    )
    columns += ("entrant",) * bool(entrant_names_by_item) + ("entry_number",) * board.blind
    extended_rows = (
        row | {"entrant": entrant_names_by_item.get(row["id"], ""), "entry_number": row["number"]}
        for row in rows
    )
    return columns, map(itemgetter(*columns), extended_rows)


def _iter_item_rows(
    board: Board, attribute_keys: list[str], paths: dict[int, list[str]], path_column_count: int
) -> Iterator[ExportRow]:
    items = board.items.filter(Q(status__in=Item.SHOWN) | Q(last_played_at__isnull=False), merged_into=None)
    item_values = items.order_by("pk").values_list(
        "pk", "name", "description", "link", "start_rating", "status", ENTRANT_NAME, "attributes"
    )
    for *leading_cells, start_rating, status, entrant, attributes in item_values.iterator():
        rating = float(board.start_rating if start_rating is None else start_rating)
        yield (
            *leading_cells,
            rating,
            status != Item.Status.ACTIVE,
            status not in Item.SHOWN,
            entrant,
            *[*paths.get(leading_cells[0], ()), "", ""][:path_column_count],
            *map(attributes.get, attribute_keys),
        )


def iter_match_rows(board: Board, *, both_bad: bool = False) -> Iterator[ExportRow]:
    with read_snapshot() as db:
        board = Board.objects.get(pk=board.pk)
        rating_calculator = RatingCalculator(board)
        has_prompts = board.type.has_prompts
        item_names = dict(board.items.values_list("pk", "name").iterator())
        competition_names = dict(board.competitions.values_list("pk", "name"))
        prompt_labels = {prompt.pk: prompt.label for prompt in board.prompts.only("board", "key", "digest")}
        voter_labels = {
            row[0]: format_voter_label(*row)
            for row in board.voters.values_list("pk", "key", "name").iterator()
        }
        matches = Match.objects.counted(board).filter(board=board).order_by("played_at", "pk")
        match_values = matches.values_list(
            *(
                "date_only",
                "outcome",
                "pk",
                "left",
                "right",
                "voter",
                "played_at",
                "competition",
                "weight",
                "response_ms",
            ),
            *("skipped", "left_score", "right_score", "neutral", "knockout", "shootout", *MATCH_COLUMNS[-4:]),
            *["tie_reason"] * both_bad,
            *["prompt"] * has_prompts,
        )
        # ORM conversions and a per-row loop would each take as long as the serialization.
        with db.connection.chunked_cursor() as cursor:
            cursor.execute(*match_values.query.sql_with_params())
            while rows := cursor.fetchmany(500):
                date_only, outcome, pk, left, right, voter, played_at, competition, weight, *other_columns = (
                    zip(*rows, strict=True)
                )
                # Export the applied weight, so that an importing board need not have the same competitions.
                applied_weights = (
                    weight
                    if board.rule == "elo"
                    else map(rating_calculator.get_match_weight, competition, weight, strict=True)
                )
                played_at_iso_strings = [
                    from_db_datetime(timestamp).astimezone(board.zone).date().isoformat()
                    if is_date_only
                    else timestamp.isoformat() + ("" if timestamp.tzinfo else "+00:00")
                    for timestamp, is_date_only in zip(played_at, date_only, strict=True)
                ]
                prompt_columns = [map(prompt_labels.get, other_columns.pop())] if has_prompts else []
                both_bad_columns = (
                    [[tie_reason == Match.TieReason.BOTH_BAD for tie_reason in other_columns.pop()]]
                    if both_bad
                    else []
                )
                yield from zip(
                    *(map(item_names.get, left), map(item_names.get, right), outcome, pk, left, right),
                    *(
                        map(voter_labels.get, voter),
                        played_at_iso_strings,
                        *other_columns[:4],
                        map(competition_names.get, competition),
                        applied_weights,
                    ),
                    *other_columns[4:],
                    *both_bad_columns,
                    *prompt_columns,
                    strict=True,
                )


def format_voter_label(pk: int, key: str, name: str) -> str:
    """Return a voter label that is unique on the board: `name` for an imported voter or a study participant,
    whose names are unique, or else a label that includes `pk`.
    """
    if VoterKey(key).type in (VoterType.NAMED, VoterType.PARTICIPANT):
        return name
    return f"{name[:180]} ({pk})" if name else f"Voter {pk}"
