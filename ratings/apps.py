"""Django app configurations for `ratings` and its admin site."""

from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig

from ratings.board_types.registry import import_feature_modules


class RatingsConfig(AppConfig):
    default = True
    name = "ratings"
    verbose_name = "Facemash"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_feature_modules("board_type")


class OrganisersConfig(SimpleAdminConfig):
    default_site = "ratings.admin_site.OrganisersSite"
