"""Fill the data directory in FACEMASH_DATA with a seeded board.

python -m tests.benchmarks.boards SLUG ITEMS MATCHES VOTERS [--kind KIND] [--pictures] [--heavy VOTES]
"""

import argparse
import io
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import numpy as np

WORDS = ["amber", "brisk", "coral", "dusk", "ember", "fern", "grove", "harbour", "iris", "juniper", "kelp"]
BATCH_SIZE = 50_000  # matches per insert
VOTES_PER_PROMPT, OUTPUTS_PER_PROMPT = 40, 20
SETTINGS_BY_BOARD_TYPE = {
    "plain": {"entries": "both", "allow_embed": True},
    "ladder": {"takes_votes": False},
    "study": {"choices": "equal", "question_2": "Which is clearer?", "takes_notes": True, "quota": 100_000},
    "arena": {"arena": True},
    "sorting": {"sorting": True, "pairing": "top"},
    "learning": {"pairing": "adaptive"},
}


def generate_item_name(n):
    return f"{WORDS[n % 11].title()} {WORDS[n // 11 % 11]} {n}"


def add_pictures(board, count, rng):
    from PIL import Image

    from ratings.importing.items.importer import import_items

    directory = Path(
        os.environ["FACEMASH_DATA"] + f"-{board.slug}"
    )  # kept, for `export_winners` to copy from
    directory.mkdir(exist_ok=True)
    for n in range(count):
        noise = Image.fromarray(rng.integers(0, 255, (6, 9, 3), dtype=np.uint8))
        picture = io.BytesIO()
        noise.resize((450, 300), Image.Resampling.BICUBIC).save(picture, "JPEG")
        Path(directory, f"{generate_item_name(n)}.jpg").write_bytes(picture.getvalue())
    import_items(board, directory)


def add_outputs(board, ids, count):
    """Add `count` prompts and return their ids. Prompt n has outputs from model n on, wrapping around."""
    from ratings import ledger
    from ratings.features.arena.outputs import NewOutput, insert_outputs
    from ratings.models import Prompt

    prompts = [
        Prompt(
            key=f"q{n}",
            description=f"What is {generate_item_name(n)}? " * 5,
            attributes={"category": WORDS[n % 11]},
        )
        for n in range(count)
    ]
    with ledger.begin_import(board, name="outputs") as batch:
        batch.add_prompts(prompts)
        for offset in range(min(OUTPUTS_PER_PROMPT, len(ids))):
            models = ids[(np.arange(count) + offset) % len(ids)].tolist()
            texts = [
                f"It is **{generate_item_name(n + offset)}**. " * (5 + (n * 7 + offset) % 30)
                for n in range(count)
            ]
            rows = zip(prompts, models, texts, strict=True)
            insert_outputs(batch, [NewOutput(p.pk, model, len(text), "", text) for p, model, text in rows])
    return np.array([prompt.pk for prompt in prompts])


def set_up_study(board, voter_rows):
    from ratings import ledger
    from ratings.features.studies import configuration
    from ratings.ledger import breakdowns
    from ratings.models import Participant

    ledger.update_board(board, is_study=True, access="public", hide_standings=False)
    configuration.update_study(board, participant="id", opening="Welcome.", consent="I agree.", code="DONE")
    better, worse = board.items.order_by("pk")[:2]
    configuration.add_check_pair(board, better=better, worse=worse)
    breakdowns.publish_breakdowns(board, ["voter.team"])
    now = datetime.now(UTC)
    Participant.objects.bulk_create(
        Participant(voter=voter, opened=True, consented_at=now, answered=True) for voter in voter_rows
    )


def add_embeddings(board, strength, rng):
    """Add synthetic embeddings of the text model's size that correlate with `strength`. No model is run."""
    from ratings.features.learning.embedding import _find_pending_sources
    from ratings.models import Board, Embedding

    vectors = rng.normal(size=(len(strength), 384)) + np.outer(strength, rng.normal(size=384)) / 4
    [(model, pending_items)] = _find_pending_sources(board).items()
    Embedding.objects.bulk_create(
        Embedding(
            item_id=item.item_id,
            board=board,
            model=model.get_model_name(),
            content=item.digest,
            vector=vector.tobytes(),
        )
        for item, vector in zip(sorted(pending_items), vectors.astype("<f2"), strict=True)
    )
    Board.objects.filter(pk=board.pk).update(learn=True)


def add_votes(board, columns):
    """Insert rated matches spread over the last 90 days, filling every index as real votes would."""
    from ratings import ledger
    from ratings.infra.database import Database
    from ratings.ledger.replay.rows import RatingSnapshot
    from ratings.ledger.replay.state import ReplayState

    total, replay_state = len(columns["outcome"]), ReplayState(board, from_start=True)
    start, step = Database().to_db_datetime(datetime.now(UTC) - timedelta(90)), timedelta(89) / max(total, 1)
    with ledger.lock_board(board), replay_state.db.enlarge_page_cache():
        for first in range(0, total, BATCH_SIZE):
            batch = {field: column[first : first + BATCH_SIZE].tolist() for field, column in columns.items()}
            numbers = range(first, first + len(batch["outcome"]))
            batch |= {"played_at": [start + n * step for n in numbers], "board_id": [board.pk] * len(numbers)}
            rated = (batch[field] for field in ("played_at", "left_id", "right_id", "outcome"))
            snapshots = replay_state.apply_results(list(map(ledger.MatchResult, *rated, strict=True)))
            batch |= zip(RatingSnapshot._fields, zip(*snapshots, strict=True), strict=True)
            replay_state.db.insert_many("ratings_match", list(batch), list(zip(*batch.values(), strict=True)))
        replay_state.save_items(replay_state.find_unsaved_item_ids())


def build_board(slug, items, matches, voters, *, kind="plain", pictures=False, heavy=0):
    """Create a board with Bradley-Terry votes, of which the first voter casts `heavy`."""
    from django.db import connection

    from ratings import ledger
    from ratings.infra import jobs
    from ratings.models import Board, Item, Voter

    for existing_board in Board.objects.filter(slug=slug):
        ledger.delete_board(existing_board)
        jobs.run_unfinished_jobs()
    rng, is_study = np.random.default_rng(items), kind == "study"
    board = ledger.create_board(slug=slug, **SETTINGS_BY_BOARD_TYPE[kind])
    if pictures:
        add_pictures(board, items, rng)
    else:
        shades = ({"shade": WORDS[n % 11]} if is_study else {} for n in range(items))
        ledger.add_items(
            board, [Item(name=generate_item_name(n), attributes=shade) for n, shade in enumerate(shades)]
        )
    ids = np.array(board.items.order_by("pk").values_list("pk", flat=True))
    voter_rows = Voter.objects.bulk_create(
        Voter(board=board, key=f"p{n:024x}", name=f"P{n}", attributes={"team": WORDS[n % 2]})
        if is_study
        else Voter(board=board, key=f"b{n:024x}")
        for n in range(voters)
    )

    strength, numbers, columns = rng.normal(size=items), np.arange(matches), {}
    candidate_count = min(OUTPUTS_PER_PROMPT, items) if kind == "arena" else items
    left = rng.integers(candidate_count, size=matches)
    right = (left + rng.integers(1, candidate_count, size=matches)) % candidate_count
    if kind == "arena":
        prompts = add_outputs(board, ids, max(4, matches // VOTES_PER_PROMPT))
        prompt = rng.integers(len(prompts), size=matches)
        left, right, columns["prompt_id"] = (left + prompt) % items, (right + prompt) % items, prompts[prompt]
    left_won = rng.random(matches) < 1 / (1 + np.exp(strength[right] - strength[left]))
    columns |= {"left_id": ids[left], "right_id": ids[right], "outcome": np.where(left_won, "left", "right")}
    if voter_rows:
        voter_indices = np.sort(rng.integers(voters, size=matches))
        voter_indices[rng.choice(matches, heavy, replace=False)] = 0
        columns["voter_id"] = np.array([voter.pk for voter in voter_rows])[voter_indices]
        columns |= {"sequence": numbers + 1, "response_ms": 900 + numbers % 3000}
    if is_study:
        columns["answers"] = np.where(left_won ^ (numbers % 5 == 0), '["left"]', '["right"]')
        columns["note"] = np.where(numbers % 20 == 0, "The left one is a little too dark.", "")
    add_votes(board, columns)
    if is_study:
        set_up_study(board, voter_rows)
    if kind == "learning":
        add_embeddings(board, strength, rng)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # what autovacuum would have done over those 90 days
    return board


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("slug")
    for count in ("items", "matches", "voters"):
        parser.add_argument(count, type=int)
    parser.add_argument("--kind", choices=SETTINGS_BY_BOARD_TYPE, default="plain")
    parser.add_argument("--pictures", action="store_true")
    parser.add_argument("--heavy", type=int, default=0)
    os.environ["DJANGO_SETTINGS_MODULE"] = "facemash.settings"
    django.setup()
    build_board(**vars(parser.parse_args()))
