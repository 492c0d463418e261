"""Queries for voting on an arena, in raw SQL because building ORM queries would be most of a vote's cost."""

from typing import NamedTuple

from ratings.board_types.pair_source import Pair
from ratings.boards.cards import CONTENT_COLUMNS
from ratings.boards.pairs.sql import JUDGED_PAIRS_SQL
from ratings.infra.database import Database, Row
from ratings.ledger.votes import INSERT_COLUMNS, NOT_UNDONE_SQL
from ratings.models import Output
from ratings.models.content import build_converted_sql

_PAIR_SEEN_ON_PROMPT_SQL = f"""EXISTS (SELECT 1 FROM ratings_match WHERE prompt_id = %s AND voter_id = %s
    AND (left_id = %s AND right_id = %s OR left_id = %s AND right_id = %s) AND {NOT_UNDONE_SQL})"""
INSERT_ON_PROMPT_SQL = f"""
    INSERT INTO ratings_match ({", ".join(INSERT_COLUMNS)}, prompt_id)
    SELECT {", ".join(["%s"] * len(INSERT_COLUMNS))}, %s WHERE NOT {_PAIR_SEEN_ON_PROMPT_SQL}
    ON CONFLICT DO NOTHING RETURNING id"""
_COUNT_VOTABLE_OUTPUTS_SQL = f"""SELECT count(*) FROM ratings_output o
    JOIN ratings_prompt p ON p.id = o.prompt_id AND NOT p.retired
    WHERE o.prompt_id = %s AND o.model_id IN (%s, %s) AND {Output.EFFECTIVE_SQL}"""

# A status is tested as an expression, or SQLite would choose the leaderboard's index.
_ACTIVE_OUTPUTS_SQL = f"""ratings_output o JOIN ratings_item i ON i.id = o.model_id
    AND i.status || '' = 'active'
    JOIN ratings_prompt p ON p.id = o.prompt_id AND NOT p.retired
    WHERE o.prompt_id = %s AND {Output.EFFECTIVE_SQL}
    AND {build_converted_sql("o")} AND {build_converted_sql("p")}"""
_OUTPUT_AND_PROMPT_COLUMNS = ", ".join(f"{table}.{column}" for table in "op" for column in CONTENT_COLUMNS)
_OUTPUT_PAIR_SQL = f"""SELECT o.model_id, {_PAIR_SEEN_ON_PROMPT_SQL}, p.key, {_OUTPUT_AND_PROMPT_COLUMNS}
    FROM {_ACTIVE_OUTPUTS_SQL} AND o.model_id IN (%s, %s)"""


class OutputPair(NamedTuple):
    """A prompt and two outputs for it, as rows of CONTENT_COLUMNS."""

    prompt_key: str
    prompt: Row
    left: Row
    right: Row


def fetch_output_pair(prompt: int, left: int, right: int, *, unless_seen_by: int | None) -> OutputPair | None:
    rows = Database().execute_prepared(
        _OUTPUT_PAIR_SQL, (prompt, unless_seen_by, left, right, right, left, prompt, left, right)
    )
    if len(rows) < 2:
        return None
    first_model_id, is_already_judged, prompt_key = rows[0][:3]
    left_output, right_output = (
        row[3 : 3 + len(CONTENT_COLUMNS)] for row in (rows if first_model_id == left else rows[::-1])
    )
    return (
        None
        if is_already_judged
        else OutputPair(prompt_key, rows[0][3 + len(CONTENT_COLUMNS) :], left_output, right_output)
    )


def fetch_model_ids_with_output(db: Database, prompt: int) -> list[int]:
    return [
        model
        for (model,) in db.execute_prepared(
            f"SELECT o.model_id FROM {_ACTIVE_OUTPUTS_SQL} ORDER BY o.model_id", [prompt]
        )
    ]


def fetch_judged_pairs(db: Database, voter_id: int | None, prompt: int) -> set[Pair]:
    """Return the pairs that the voter has judged on `prompt`, each with its lower id first."""
    rows = db.execute_prepared(f"{JUDGED_PAIRS_SQL} AND prompt_id = %s", [voter_id, prompt])
    return {(min(pair), max(pair)) for pair in rows}


def is_pair_judged(db: Database, pair: Pair, prompt: int, voter_id: int) -> bool:
    rows = db.execute_prepared(f"SELECT {_PAIR_SEEN_ON_PROMPT_SQL}", (prompt, voter_id, *pair, *pair[::-1]))
    return bool(rows[0][0])


def is_output_pair_votable(db: Database, prompt_id: int, left_id: int, right_id: int) -> bool:
    """Return whether the outputs of the models `left_id` and `right_id` for `prompt_id` may both still be
    voted on.
    """
    return bool(db.execute_prepared(_COUNT_VOTABLE_OUTPUTS_SQL, [prompt_id, left_id, right_id])[0][0] == 2)
