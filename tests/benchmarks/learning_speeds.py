"""What learning costs: reading against importing, a large refit, and votes against a plain board's.

python -m tests.benchmarks.learning_speeds [--pictures 2000] [--folder PICTURES] [reading] [refit] [votes]
"""

import argparse
import statistics
from pathlib import Path

from tests import servers
from tests.benchmarks import load
from tests.benchmarks.pictures import time_call, write_photographs

# Vectors of the default models' length, which lie near a few directions as real ones do.
FAKE_EMBEDDINGS_SCRIPT = """
import numpy as np
from ratings import ledger
from ratings.features.learning import embedding
from ratings.models import Board, Embedding
board, rng = Board.objects.get(slug={slug!r}), np.random.default_rng(0)
ledger.update_board(board, learn=True, pairing={pairing!r})
[(encoder_class, items)] = embedding._find_pending_sources(board).items()
vectors = rng.standard_normal((len(items), 200)) / np.arange(1, 201) ** 0.6 @ rng.standard_normal((200, 1536))
Embedding.objects.bulk_create(
    Embedding(item_id=item.item_id, board=board, model=encoder_class.get_model_name(),
              content=item.digest, vector=row.tobytes())
    for item, row in zip(items, vectors.astype("<f2"))
)
"""
REFIT_SCRIPT = """
import time
from ratings.models import Board
from ratings.results.fit import fits
began = time.perf_counter()
assert fits.compute_and_store(Board.objects.get(), {}).uses_features
print(time.perf_counter() - began)
"""


def format_verdict(is_met):
    return "met" if is_met else "MISSED"


def measure_embedding(options):
    """Time whole commands, including the model's loading but not its download."""
    with servers.create_temp_directory() as generated_directory, servers.create_site() as site:
        if not options.folder:
            write_photographs(generated_directory, options.pictures)
        site.run_python("from ratings.features.learning.encoders import PictureEncoder; PictureEncoder()")
        site.run("create_board", "bench", "--learn")
        import_seconds = time_call(site.run, "import_items", "bench", options.folder or generated_directory)
        embed_seconds = time_call(site.run, "learn", "bench")
    ratio = embed_seconds / import_seconds
    print(
        f"import {import_seconds:.1f} s, reading {embed_seconds:.1f} s: {ratio:.2f}, at most 2,"
        f" {format_verdict(ratio <= 2)}"
    )


def measure_refit(options):
    with servers.create_site() as site:
        load.seed_board(site, "bench", 10_000, 50_000, 2000)
        site.run_python(FAKE_EMBEDDINGS_SCRIPT.format(slug="bench", pairing="adaptive"))
        seconds = float(site.run_python(REFIT_SCRIPT))
    print(
        f"a refit of 10,000 items and 50,000 votes: {seconds:.1f} s, under 5, {format_verdict(seconds < 5)}"
    )


def measure_votes(options):
    """Measure vote throughput while the refits that the votes trigger run concurrently."""
    slugs = ("random", "adaptive", "top")
    with servers.create_site(servers.NO_RATE_LIMITS_ENV) as site:
        for slug in slugs:
            load.seed_board(site, slug, 2000, 1000, 40)
        for slug in slugs[1:]:
            site.run_python(FAKE_EMBEDDINGS_SCRIPT.format(slug=slug, pairing=slug))
            site.run("learn", slug)
        with site.create_server() as server:
            for slug in slugs:
                load.measure_votes(server.url, slug, 1)
            rounds = [
                {slug: load.measure_votes(server.url, slug, 3).per_second for slug in slugs} for _ in range(3)
            ]
    print(
        f"a plain board of 2,000 items: {statistics.median(rates['random'] for rates in rounds):,.0f} votes/s"
    )
    for slug in slugs[1:]:
        ratio = statistics.median(rates[slug] / rates["random"] for rates in rounds)
        print(f"learning under {slug}: {ratio:.0%} of that, at least 70%, {format_verdict(ratio >= 0.7)}")


def main():
    parts = {"reading": measure_embedding, "refit": measure_refit, "votes": measure_votes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--pictures", type=int, default=2000, help="12-megapixel JPEGs to make")
    parser.add_argument("--folder", type=Path, help="read these pictures instead")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
