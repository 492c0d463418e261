"""The condition that excludes void matches, removed outputs and hidden imports, as a Q and as raw SQL."""

from django.db.models import Q

from ratings.models.imports import Import


class VisibilityRule:
    """Builds the query condition that a row has the column values `required_values` and does not belong to a
    hidden import.
    """

    def __init__(self, **required_values: int | bool) -> None:
        self.required_values = required_values

    @staticmethod
    def build_import_condition() -> Q:
        """Return a Q that excludes the rows of imports that are being written or undone."""
        return ~Q(imported__in=Import.objects.filter(state__in=Import.HIDDEN))

    def build_column_condition(self) -> Q:
        """Return a Q for `required_values` only, as the default manager already filters on the import."""
        return Q(**self.required_values)

    def to_sql(self, table_alias: str = "") -> str:
        """Return the whole rule as an SQL condition, with columns qualified by `table_alias` if given."""
        prefix = f"{table_alias}." if table_alias else ""
        states = ", ".join(f"'{state}'" for state in Import.HIDDEN)
        hidden_ids = f"SELECT id FROM {Import._meta.db_table} WHERE state IN ({states})"
        conditions = [f"{prefix}{column} = {value}" for column, value in self.required_values.items()]
        conditions.append(f"({prefix}imported_id IS NULL OR {prefix}imported_id NOT IN ({hidden_ids}))")
        return " AND ".join(conditions)
