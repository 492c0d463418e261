"""The public URL patterns, collected from each view module. Views under `b/` use `require_board_access`."""

from ratings.board_types.registry import import_feature_modules
from ratings.views import entries, groups, jobs, media, pages, pictures, questions, results, vote

urlpatterns = [
    url
    for module in (
        pictures,
        media,
        vote,
        pages,
        results,
        groups,
        questions,
        entries,
        jobs,
        *import_feature_modules("urls"),
    )
    for url in module.urlpatterns
]
