"""Builds the study URLs that an organiser pastes into a participant recruiting service, such as Prolific."""

from ratings.features.studies.identity import build_entry_path
from ratings.features.studies.plan import get_study_plan
from ratings.models import Board

# The text that each service replaces with a participant's ID, whatever the parameter is called.
ID_PLACEHOLDERS = {
    "Prolific": "{{%PROLIFIC_PID%}}",
    "SONA": "%SURVEY_CODE%",
    "Qualtrics": "${e://Field/ResponseID}",
}
PROLIFIC_PARAMETERS = ("STUDY_ID", "SESSION_ID")


def get_recruiter_paths(board: Board) -> dict[str, str]:
    """Return the study's URL path for each recruiting service, keyed by service name.

    The result is empty if the study takes no participant ID.
    """
    plan = get_study_plan(board)
    if not (board.is_study and plan.participant):
        return {}
    paths = {
        service: build_entry_path(board, placeholder) for service, placeholder in ID_PLACEHOLDERS.items()
    }
    paths["Prolific"] += "".join(
        f"&{name}={{{{%{name}%}}}}" for name in PROLIFIC_PARAMETERS if name in plan.parameters
    )
    return paths
