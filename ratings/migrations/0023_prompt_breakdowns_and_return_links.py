import re
from collections import Counter, defaultdict
from typing import Any

from django.db import migrations
from django.db.models import Count, Q


def publish_visible_prompt_attributes(apps: Any, schema_editor: Any) -> None:
    """Publish `category`, and each prompt attribute that visitors could filter by before this migration."""
    alias = schema_editor.connection.alias
    for board in apps.get_model("ratings", "Board")._base_manager.using(alias).filter(arena=True):
        prompts = apps.get_model("ratings", "Prompt")._base_manager.using(alias).filter(board=board)
        is_live = Q(outputs__taken_down=False, outputs__model__status="active")
        offered = prompts.annotate(output_count=Count("outputs", filter=is_live))
        offered_count = offered.filter(retired=False, output_count__gte=2).count()
        counts = defaultdict[str, Counter[str]](Counter)
        for attributes in prompts.values_list("attributes", flat=True).iterator():
            for name, value in attributes.items():
                counts[name][value] += 1
        names = {"category"} | {
            name
            for name, values in counts.items()
            if name.isprintable()
            and len(values) <= 50
            and max(map(len, values)) <= 60
            and (len(values) > 1 or values.total() < offered_count)
        }
        keys = [f"prompt.{name}" for name in sorted(names)]
        board.breakdowns = "\n".join([*board.breakdowns.splitlines(), *keys])
        board.save(update_fields=["breakdowns"])


def replace_dummy_survey_codes(apps: Any, schema_editor: Any) -> None:
    """SONA grants credit only if `survey_code` is the participant's ID."""
    studies = apps.get_model("ratings", "Study")._base_manager.using(schema_editor.connection.alias)
    for study in studies.exclude(participant=""):
        study.redirect = re.sub(r"([?&]survey_code=)X{4,}(?=&|$)", r"\1{id}", study.redirect)
        study.save(update_fields=["redirect"])


class Migration(migrations.Migration):
    dependencies = [("ratings", "0022_indexes_for_entries_and_pictures")]

    operations = [
        migrations.RunPython(publish_visible_prompt_attributes, migrations.RunPython.noop),
        migrations.RunPython(replace_dummy_survey_codes, migrations.RunPython.noop),
    ]
