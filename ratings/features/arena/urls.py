"""An arena's public URLs."""

from django.urls import path

from ratings.features.arena.views import report_output

urlpatterns = [
    path(
        "b/<slug:slug>/prompts/<int:prompt_id>/outputs/<slug:handle>/report/",
        report_output,
        name="report_output",
    )
]
