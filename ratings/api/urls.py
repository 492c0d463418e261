"""The API's routers and exception handlers."""

from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema

from ratings.actor_middleware import set_token_actor
from ratings.api import management, matches, results, voting
from ratings.api.responses import build_error_response
from ratings.board_types.registry import import_feature_modules
from ratings.errors import ApplicationError


class Api(NinjaAPI):
    @cached_property
    def schema(self) -> OpenAPISchema:
        """The OpenAPI schema, cached because it is public and takes 0.2 s to build."""
        return super().get_openapi_schema()

    def get_openapi_schema(self, **kwargs: Any) -> OpenAPISchema:
        return self.schema


api = Api(title="Facemash", version="1", docs_url=None, urls_namespace="api")
api.add_router("boards", voting.router)
api.add_router("boards", results.router)
for router in management.router, matches.router, *(module.router for module in import_feature_modules("api")):
    router.add_decorator(set_token_actor)
    api.add_router("boards", router)
api.exception_handler(ApplicationError)(build_error_response)


@api.exception_handler(ValidationError)
def handle_validation_error(request: HttpRequest, error: ValidationError) -> HttpResponse:
    messages = (
        f"{'.'.join(map(str, detail['loc'][2:] or detail['loc'][1:]))}: {detail['msg']}"
        for detail in error.errors[:5]
    )
    return build_error_response(request, ApplicationError("; ".join(messages), code="invalid", status=422))


@api.exception_handler(AuthenticationError)
def handle_authentication_error(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    message = "Send an organiser's token in the header `Authorization: Bearer TOKEN`."
    return build_error_response(request, ApplicationError(message, code="bad_token", status=401))


@api.exception_handler(HttpError)
def handle_http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    return build_error_response(
        request, ApplicationError(str(error), code="invalid", status=error.status_code)
    )


urlpatterns = [path("", api.urls)]
