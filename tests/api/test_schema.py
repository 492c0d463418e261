"""Schemathesis sends valid and invalid requests, and validates the responses against the OpenAPI schema."""

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from ratings import ledger
from ratings.api.urls import api
from ratings.models import Token

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
OPERATIONS = [
    (path, method)
    for path, methods in api.get_openapi_schema(path_prefix="/api/")["paths"].items()
    for method in methods
]


@pytest.fixture(scope="module")
def schema(django_db_setup, django_db_blocker):
    handler = WSGIHandler()

    def call_application(environ, start_response):
        return handler({"REMOTE_ADDR": "127.0.0.1", **environ}, start_response)

    with django_db_blocker.unblock():
        return schemathesis.openapi.from_wsgi("/api/openapi.json", call_application)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("path", "method"), OPERATIONS)
def test_responses_conform_to_openapi_schema(schema, board, admin_user, client, path, method):
    Token.objects.create(user=admin_user, name="script", digest=Token.compute_digest("secret"))
    a, b, _ = board.items.values_list("pk", flat=True)
    match, _ = ledger.record_match(board, left_id=a, right_id=b, outcome="left")
    ballot = client.get("/api/boards/demo/ballot").json()["ballot"]
    operation = schema[path][method]
    statuses = set()

    @settings(
        max_examples=30,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]),
        st.sampled_from([True, True, True, False]),
    )
    def check_case(case, use_existing_ids):
        if use_existing_ids:  # or nearly every call would end at a 404
            for generated_values, existing_values in [
                (case.path_parameters, {"slug": "demo", "match_id": match.pk}),
                (case.body, {"ballot": ballot, "holding": [], "left": a, "right": b, "winner": "left"}),
            ]:
                if isinstance(generated_values, dict):
                    generated_values.update(
                        {
                            name: existing_values[name]
                            for name in existing_values.keys() & generated_values.keys()
                        }
                    )
        response = case.call(headers={"Authorization": "Bearer secret"})
        case.validate_response(response, checks=CHECKS)
        statuses.add(response.status_code)

    check_case()
    assert statuses - {401, 404}
    assert ledger.verify_ratings(board) == []
