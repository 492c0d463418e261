"""The organiser's admin site. Importing a module registers its models and views."""

from ratings.admin import (  # noqa: F401
    accounts,
    attributes,
    boards,
    breakdowns,
    competitions,
    downloads,
    imports,
    invitations,
    items,
    matches,
    moderation,
    notes,
    organisers,
    overview,
    sharing,
    tokens,
    uploads,
    voters,
)
from ratings.board_types.registry import import_feature_modules

import_feature_modules("admin")
