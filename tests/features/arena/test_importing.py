"""Tests of importing arena outputs and prompts."""

import csv
import io
import json

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from facemash.management.commands import serve
from ratings import ledger
from ratings.errors import ApplicationError
from ratings.exporting.board_data import export_matches
from ratings.features.arena.importing.prompt_resolver import PromptResolver
from ratings.importing.matches.importer import import_matches
from ratings.importing.matches.prompt_reference import PromptReference
from ratings.infra.storage import get_picture_path
from ratings.ledger.bulk.import_batch import ImportBatch
from ratings.models import Output, Prompt
from ratings.voting import cast_vote, next_ballot
from tests.commands import run_command
from tests.features.arena.helpers import MODELS, build_output_rows, build_zip, import_rows, make_arena
from tests.media.samples import build_picture

pytestmark = pytest.mark.django_db
INDENTED_CODE = "    def f():\n        return '=1'"


def get_output_contents(board):
    """Return each output's text or picture width, keyed by (model name, prompt)."""
    outputs = Output.objects.filter(prompt__board=board)
    return {
        (output.model.name, str(output.prompt)): output.description or output.picture_width
        for output in outputs
    }


def test_table_import_reports_counts_and_skips_existing_outputs():
    rows = [row | {"seconds": n} for n, row in enumerate(build_output_rows(prompt_count=3))]
    rows[0]["output"], rows[1]["output"] = f"\n{INDENTED_CODE}\n\n", ""
    board = make_arena([])
    assert str(import_rows(board, rows[:-1], dry_run=True)).startswith(
        "Would add 7 outputs, with 3 new models"
    )
    assert not board.items.exists()
    assert str(import_rows(board, rows[:-1])).splitlines() == [
        "Added 7 outputs, with 3 new models and 3 new prompts.",
        "1 output is blank, and will not be shown.",
        "1 output is missing: a model meets only the prompts it answered.",
        "Kept as the prompts' attributes: “category”.",
        "Not kept, as they differ within one prompt: “seconds”.",
    ]
    assert get_output_contents(board)["Zebrafinch", "Question 0?"] == INDENTED_CODE

    rows[2]["output"] = "Second thoughts"
    csv_buffer = io.StringIO()
    csv.writer(csv_buffer).writerows(
        [["Generator", "instruction", "response"], *(list(r.values())[:3] for r in rows)]
    )
    second_summary = import_rows(board, csv_buffer.getvalue().encode("utf-16"), "outputs.csv")
    assert (
        second_summary.added,
        second_summary.repeated,
        second_summary.differing,
        second_summary.new_prompts,
    ) == (1, 6, 1, 0)
    assert get_output_contents(board)["Zebrafinch", "Question 2?"] == "Answer 0 to 2"


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ("model,prompt,output\nm,p,one\nM,p,two", "Row 3: “m” has another output for “p” above"),
        ("model,prompt_id,prompt,output\nm,1,p,x\nn,1,q,y", "also the ID of another prompt"),
        ("model,prompt,output\n,p,x", "the model has no name"),
        ("model,prompt,output\nm,,x", "there is no prompt"),
        ("model,prompt,output\nm,p,", "Every output is blank"),
        ("model,prompt,output\nm,p,lost.wav", "No such file came with the table"),
        ("prompt,gpt,claude\np,x,y", "with the columns model, prompt and output"),
        (f"model,prompt,output\nm,p,{'x' * 100_001}", "the limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_outputs_table_raises_error_and_imports_no_rows(table, expected_message):
    board = make_arena([])
    with pytest.raises(ApplicationError, match=expected_message):
        import_rows(board, table.encode(), "outputs.csv")
    assert not any([board.items.exists(), board.prompts.exists(), board.imports.exists()])


def test_output_import_rejects_existing_prompt_id_with_different_prompt_text():
    board = make_arena([{"model": "m", "prompt_id": 1, "prompt": "Why?", "output": "x"}])
    with pytest.raises(ApplicationError, match="an ID of its own"):
        import_rows(board, [{"model": "n", "prompt_id": 1, "prompt": "When?", "output": "y"}])


def test_outputs_imported_from_directory_are_skipped_as_duplicates_when_reimported_from_zip(tmp_path):
    files = {
        "m/cat.png": build_picture("red"),
        "n/cat.jpg": build_picture("blue"),
        "m/sum.md": b"**4**",
        "n/sum.txt": b"",
        "n/config.json": b"{}",
        "prompts/cat.txt": b"Draw this cat",
        "prompts/cat.png": build_picture("green"),
        "prompts.csv": b"id,category\ncat,art\nsum,maths",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    board = make_arena([])
    stderr = run_command("import_outputs", "demo", tmp_path)[1]
    for line in "Added 3 outputs", "1 output is blank", "“n/config.json”", "1 prompt has only a name":
        assert line in stderr
    cat_prompt, _ = board.prompts.order_by("key")
    assert (cat_prompt.description, bool(cat_prompt.picture), cat_prompt.attributes) == (
        "Draw this cat",
        True,
        {"category": "art"},
    )
    second_summary = import_rows(
        board, build_zip({f"run/{name}": data for name, data in files.items()}), "run.zip"
    )
    assert (second_summary.added, second_summary.repeated, second_summary.completed) == (0, 3, 0)


def test_output_import_reads_cells_as_file_paths_only_when_every_cell_names_a_zip_member():
    board, files = make_arena([]), {"m/p.txt": b"From a file", "notes.txt": b"Private"}
    with pytest.raises(ApplicationError, match=r"only m/p\.txt"):
        import_rows(
            board, build_zip(files | {"t.csv": b"model,prompt,output\nm,p,m/p.txt\nn,p,n/p.txt"}), "a.zip"
        )
    import_rows(board, build_zip(files | {"t.csv": b"model,prompt,output\nm,p,m/p.txt"}), "a.zip")
    import_rows(
        board, build_zip(files | {"t.csv": b"model,prompt,output\nn,p,notes.txt\nn,q,Hello"}), "b.zip"
    )
    assert get_output_contents(board) == {
        ("m", "p"): "From a file",
        ("n", "p"): "notes.txt",
        ("n", "q"): "Hello",
    }


def test_import_leaves_no_rows_when_file_is_invalid_or_publish_fails(monkeypatch):
    board, files = make_arena([]), {"m/p.png": build_picture("red"), "n/p.png": build_picture("blue")}
    with pytest.raises(ApplicationError, match=r"o/p\.docx: This is a Word document"):
        import_rows(board, build_zip(files | {"o/p.docx": b"PK"}), "a.zip")
    monkeypatch.setattr(ImportBatch, "publish_rows", lambda batch: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_rows(board, build_zip(files), "a.zip")
    assert not any([Output.all_objects.exists(), Prompt.objects.exists(), board.items.exists()])


def test_undo_import_keeps_rows_used_by_votes_or_other_imports(run_jobs):
    board = make_arena()
    ballot = next_ballot.get_next_ballot(board, "bone").ballot
    cast_vote.cast_ballot(board, ballot["ballot"], "left", address="127.0.0.1")
    import_rows(board, build_zip({f"{model}/late.png": build_picture("red") for model in MODELS}), "late.zip")
    first_import, second_import = board.imports.order_by("pk")
    picture_path = get_picture_path(Output.objects.filter(imported=second_import)[0].picture, 240)

    assert ledger.undo_import(first_import) == 0
    assert (
        board.history.latest("pk").redacted_text
        == "Took back 10 outputs from “outputs.jsonl”. Kept 2 outputs with votes."
    )
    assert len(get_output_contents(board)) == 5
    assert ledger.undo_import(second_import) == 1
    run_jobs()
    assert set(get_output_contents(board).values()) == {
        ballot[side]["description"] for side in ("left", "right")
    }
    assert (board.prompts.count(), default_storage.exists(picture_path)) == (1, False)
    assert import_rows(board, build_output_rows()).added == 10

    ledger.delete_board(board)
    run_jobs()
    assert not any([Output.all_objects.exists(), Prompt.objects.exists()])


def test_votes_imported_before_outputs_are_linked_to_prompts_of_later_output_import():
    board = make_arena([])
    votes = "model_a,model_b,winner,judge,prompt\nm,n,model_a,j,{}\nm,n,tie,j,{}"
    assert "no outputs yet for 2 prompts" in str(
        import_matches(board, votes.format(7, 8).encode(), "a.csv").format_lines()
    )
    assert import_matches(board, votes.format(7, 8).encode(), "a.csv").added == 0
    assert import_matches(board, votes.format(9, "Why not?").encode(), "b.csv").added == 2
    outputs = [{"prompt_id": 7, "prompt": "When?"}, {"prompt_id": 10, "prompt": "Why not?"}]
    summary = import_rows(board, [row | {"model": "m", "output": "x", "level": "hard"} for row in outputs])
    assert (summary.new_prompts, summary.completed) == (0, 2)
    assert [str(match.prompt) for match in board.matches.order_by("pk")] == ["When?", "8", "9", "Why not?"]


def test_prompt_resolver_loads_only_referenced_prompts():
    rows = [{"model": "m", "prompt_id": f"q{n}", "prompt": f"Keyed {n}?", "output": "x"} for n in range(5)]
    board = make_arena(rows)
    import_rows(board, build_output_rows(prompt_count=5))
    prompt_with_id, prompt_without_id = (
        board.prompts.get(key="q3"),
        board.prompts.get(description="Question 2?"),
    )
    for reference, expected_prompt in {
        PromptReference("q3", ""): prompt_with_id,
        PromptReference("", "q3"): prompt_with_id,
        PromptReference("", "Keyed 3?"): prompt_with_id,
        PromptReference("", "Question 2?"): prompt_without_id,
        PromptReference("new", "Question 2?"): prompt_without_id,
    }.items():
        resolver = PromptResolver.from_vote_prompts(board, [reference])
        assert resolver.get_or_create_prompt(reference) == expected_prompt
        assert list(resolver.by_label.values()) == [expected_prompt]
    # the label that exports use
    for reference in (
        PromptReference(prompt_without_id.label, ""),
        PromptReference("", prompt_without_id.label),
    ):
        assert (
            PromptResolver.from_vote_prompts(board, [reference]).get_or_create_prompt(reference)
            == prompt_without_id
        )


def test_merge_is_rejected_when_models_have_outputs_for_same_prompt():
    board = make_arena(build_output_rows(MODELS[:2], 1))
    import_rows(board, [{"model": "Old name", "prompt": "Other", "output": "x"}])
    first, second, old = board.items.order_by("pk")
    with pytest.raises(ApplicationError, match="each have an output for the same prompt"):
        ledger.merge_items(keep=first, duplicate=second)
    ledger.merge_items(keep=first, duplicate=old)
    assert first.outputs.count() == 2


def test_serve_command_creates_arena_board_from_outputs_table(tmp_path, board):
    (table := tmp_path / "answers.json").write_text(json.dumps(build_output_rows()))
    served_board = serve.Command(stderr=io.StringIO())._import_path(table, {})
    assert (served_board.arena, served_board.prompts.count()) == (True, 4)
    with pytest.raises(CommandError, match="--kind arena"):
        run_command("import_outputs", "demo", table)


def test_import_and_export_query_count_does_not_grow_with_prompts(db):
    def count_queries(prompt_count):
        board = make_arena(build_output_rows(prompt_count=prompt_count), slug=f"of-{prompt_count}")
        with CaptureQueriesContext(connection) as captured_queries:
            import_rows(board, [{"model": "Quokka", "prompt": "Another?", "output": "Yes"}])
            list(export_matches(board, "csv"))
        return len(captured_queries)

    assert count_queries(20) <= count_queries(2)
