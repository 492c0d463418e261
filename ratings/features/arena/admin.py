"""Admin pages that list an arena's prompts and each model's output."""

from django.db.models import OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from ratings.admin.base import get_requested_page
from ratings.admin.screens import register_board_view, render_admin_page, show_audit_messages
from ratings.boards.cards import build_content
from ratings.boards.quota import build_count_subquery
from ratings.features.arena import prompts
from ratings.features.arena.outputs import require_arena, set_output_taken_down, set_prompt_retired
from ratings.models import Board, Item, Match, Output


@register_board_view("prompts/", "prompts")
def list_prompts(request: HttpRequest, board: Board) -> HttpResponse:
    require_arena(board)
    search_text = request.GET.get("q", "").replace("\0", "").strip()
    prompt_rows = prompts.select_prompts(board).order_by("pk")
    if search_text:
        prompt_rows = prompt_rows.filter(
            Q(description__icontains=search_text) | Q(key__icontains=search_text)
        )
    page = get_requested_page(
        request,
        prompt_rows.annotate(
            answered=build_count_subquery(Output.objects.filter(prompt=OuterRef("pk"))),
            votes=build_count_subquery(Match.objects.counted(board).filter(prompt=OuterRef("pk"))),
        ),
    )
    return render_admin_page(
        request, board, "features/arena/admin/prompts.html", "Prompts", {"page": page, "search": search_text}
    )


@register_board_view("prompts/<int:prompt_id>/", "prompt")
def show_prompt(request: HttpRequest, board: Board, prompt_id: int) -> HttpResponse:
    prompt = get_object_or_404(prompts.select_prompts(board), pk=prompt_id)
    outputs = Output.objects.filter(prompt=prompt).exclude(model__status=Item.DELETED)
    if request.method == "POST":
        should_hide, output_id = request.POST.get("how") == "hide", request.POST.get("output", "")
        with show_audit_messages(request):
            if output_id:
                selected_output = get_object_or_404(
                    outputs, pk=int(output_id[:19]) if output_id.isdecimal() else 0
                )
                set_output_taken_down(selected_output, taken_down=should_hide)
            else:
                set_prompt_retired(prompt, retired=should_hide)
        return redirect(request.get_full_path())
    page = get_requested_page(request, outputs.select_related("model").order_by("model__name_key"))
    context = {
        "prompt": prompt,
        "shown": prompts.build_prompt_card(board, prompt),
        "page": page,
        "outputs": [(output, build_content(board, output)) for output in page],
    }
    return render_admin_page(
        request, board, "features/arena/admin/prompt.html", f"Prompt {prompt.label}", context
    )
