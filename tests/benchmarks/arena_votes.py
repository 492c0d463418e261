"""An arena's votes over HTTP against a plain board's, on one server: python -m tests.benchmarks.arena_votes

Both have 100 items. The arena has an output of about 400 characters from each for each of 10,000 prompts.
"""

import sys

from tests import servers
from tests.benchmarks import load

TARGET_RATIO = 0.8
CREATE_ARENA_SCRIPT = """
from ratings import ledger
from ratings.features.arena.outputs import NewOutput, insert_outputs
from ratings.models import Item, Prompt
board = ledger.create_board(slug="arena", arena=True)
with ledger.begin_import(board, name="outputs") as batch:
    models = batch.add_items([Item(name=f"Model {n}") for n in range(100)])
    batch.add_prompts(prompts := [Prompt(description=f"Question {n}? " * 8) for n in range(10_000)])
    for model in models:
        texts = (f"Answer {model.pk} to {prompt.pk}. " * 20 for prompt in prompts)
        insert_outputs(batch, [NewOutput(p.pk, model.pk, len(t), "", t) for p, t in zip(prompts, texts)])
"""


def main(rounds=5):
    with servers.create_site(servers.NO_RATE_LIMITS_ENV) as site:
        load.seed_board(site, "plain", 100, 1000, 40)
        site.run_python(CREATE_ARENA_SCRIPT)
        with site.create_server() as server:
            for slug in "plain", "arena":
                load.measure_votes(server.url, slug, 1)
            rates = [
                [load.measure_votes(server.url, slug, 2).per_second for slug in ("plain", "arena")]
                for _ in range(rounds)
            ]
        site.run("verify")
    for plain, arena in rates:
        print(f"plain {plain:6,.0f} votes/s  arena {arena:6,.0f}  {arena / plain:.0%}")
    ratio = sorted(arena / plain for plain, arena in rates)[rounds // 2]
    print(
        f"vote, arena / plain: {ratio:.0%}  target {TARGET_RATIO:.0%} "
        f" {'met' if ratio >= TARGET_RATIO else 'MISSED'}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
