"""Builds Pydantic schemas whose field types, defaults and limits come from a Django model's fields."""

from typing import Any, Literal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from pydantic import AwareDatetime, BaseModel, Field, create_model

NO_NUL_PATTERN = r"^[^\x00]*$"
PYTHON_TYPES: dict[type, Any] = {
    models.BooleanField: bool,
    models.FloatField: float,
    models.PositiveIntegerField: int,
    models.DateTimeField: AwareDatetime,
    models.CharField: str,
    models.TextField: str,
}


def build_schema_base(model: type[models.Model], field_names: str, base_schema: type[BaseModel]) -> Any:
    """Return a subclass of `base_schema` with an optional field for each of `field_names`.

    `field_names` is a space-separated list of fields of the Django `model`.
    """
    fields: dict[str, Any] = {
        name: _to_pydantic_field(model._meta.get_field(name)) for name in field_names.split()
    }
    return create_model(f"{model.__name__}Fields", __base__=base_schema, **fields)


def _to_pydantic_field(field: Any) -> tuple[Any, Any]:
    annotation = PYTHON_TYPES[type(field)]
    limits: dict[str, Any] = {}
    if field.choices:
        annotation = Literal[tuple(value for value, _label in field.choices)]
    elif annotation is str:
        limits = {"max_length": field.max_length, "pattern": NO_NUL_PATTERN}
    for validator in field.validators:
        if isinstance(validator, (MinValueValidator, MaxValueValidator)):
            limits["ge" if isinstance(validator, MinValueValidator) else "le"] = validator.limit_value
    return annotation | None if field.null else annotation, Field(field.get_default(), **limits)
