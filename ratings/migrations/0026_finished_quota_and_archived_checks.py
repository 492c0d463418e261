from collections import Counter
from math import comb
from typing import Any

from django.db import migrations, models
from django.db.models import Count, Q

UNDONE = 1


def mark_finished_voters(apps: Any, schema_editor: Any) -> None:
    """Set `finished_quota` for those who are at the quota, or have seen every pair and voted on half.

    A study already has `Participant.finished_at`.
    """
    Board, Item, Match, Output, Voter = (
        apps.get_model("ratings", name)._base_manager.using(schema_editor.connection.alias)
        for name in ("Board", "Item", "Match", "Output", "Voter")
    )
    for board in Board.filter(quota__isnull=False, is_study=False):
        active_items = Item.filter(board=board, status="active")
        item_count = active_items.count()
        own_counts = Counter(
            active_items.filter(entered_by__isnull=False).values_list("entered_by", flat=True)
        )
        outputs = Output.filter(model__in=active_items, taken_down=False, prompt__retired=False)
        arena_pair_count = sum(comb(n, 2) for _, n in outputs.values_list("prompt").annotate(Count("pk")))
        is_vote = ~Q(said="cant_judge") if board.skip_is_draw else Q(skipped=False)
        ballots = Match.filter(board=board, sequence__isnull=False).exclude(void=UNDONE)
        counts = ballots.values_list("voter").annotate(Count("pk"), votes=Count("pk", filter=is_vote))
        finished_voters = []
        for voter_id, ballot_count, vote_count in counts:
            pair_count = arena_pair_count if board.arena else comb(item_count - own_counts[voter_id], 2)
            required_count = board.quota if board.allow_repeats else min(board.quota, pair_count)
            is_out_of_pairs = not board.allow_repeats and ballot_count >= pair_count
            if vote_count >= board.quota or (is_out_of_pairs and 2 * vote_count >= required_count):
                finished_voters.append(Voter.model(pk=voter_id, finished_quota=required_count))
        Voter.bulk_update(finished_voters, ["finished_quota"], batch_size=300)


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0025_quarantine"),
    ]

    operations = [
        migrations.AddField(
            model_name="participant",
            name="archived_checks_failed",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="participant",
            name="archived_checks_passed",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="voter",
            name="finished_quota",
            field=models.PositiveIntegerField(editable=False, null=True),
        ),
        migrations.RunPython(mark_finished_voters, migrations.RunPython.noop),
    ]
