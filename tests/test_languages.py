"""Completeness of the translation catalogues, and language negotiation."""

import re
from gettext import GNUTranslations
from io import BytesIO

import pytest
from django.conf import settings
from django.utils import translation

from ratings import ledger
from ratings.models import Item
from tests import catalogues

API_PATH = "/api/boards/demo"
UPDATE_HINT = "run `python -m tests.catalogues`, and translate what it lists"
parametrize_language = pytest.mark.parametrize("language", catalogues.list_languages())


@pytest.fixture(autouse=True)
def _deactivate_translation():
    """Deactivate the language that a request leaves active in the thread, which would affect later tests."""
    yield
    translation.deactivate()


@pytest.fixture(scope="module")
def source_messages():
    return catalogues.extract_messages()


def get_in_language(client, path, language):
    return client.get(path, headers={"Accept-Language": language})


def test_translatable_messages_are_extracted_from_templates_and_python_source(source_messages):
    assert {
        (None, "Voting has closed."),
        (None, "What is wrong with it?"),  # lazy
        (None, "QR code of the link to this board"),  # inside an attribute
        ("a contest", "Enter"),
        ("short for won", "W"),
        (None, ("%(name)s wins by %(goals)s goal", "%(name)s wins by %(goals)s goals")),
    } <= set(source_messages)


def test_every_configured_language_has_catalogue():
    assert {code.split("-")[0] for code, _ in settings.LANGUAGES} == {"en", *catalogues.list_languages()}


@parametrize_language
def test_every_message_is_translated(language, source_messages):
    assert not catalogues.find_untranslated(catalogues.build_updated_catalogue(language, source_messages)), (
        UPDATE_HINT
    )
    assert {
        (message.context, message.id) for message in catalogues.read_catalogue(language) if message.id
    } == set(source_messages), UPDATE_HINT


@parametrize_language
def test_translations_keep_placeholders_and_add_no_markup(language):
    """Django does not escape a translation, and many of them stand inside attributes."""

    def find_special_tokens(text):
        return sorted(re.findall(r'%\(\w+\)s|[%<>&"]', text))

    for message in list(catalogues.read_catalogue(language))[1:]:
        if message.pluralizable:
            singular, plural = message.id
            pairs = zip([singular, *[plural] * len(message.string)], message.string, strict=False)
        else:
            pairs = [(message.id, message.string)]
        for english, translated in pairs:
            assert find_special_tokens(translated) == find_special_tokens(english), english


@parametrize_language
def test_compiled_mo_file_matches_po_file(language):
    def parse_mo_entries(data):
        compiled = GNUTranslations(BytesIO(data))
        return compiled._catalog | {"": compiled.info()["plural-forms"]}

    committed = catalogues.get_po_path(language).with_suffix(".mo").read_bytes()
    assert parse_mo_entries(committed) == parse_mo_entries(
        catalogues.to_mo_bytes(catalogues.read_catalogue(language))
    ), UPDATE_HINT


@pytest.mark.parametrize(
    ("accept_language", "language", "undo", "not_found_text"),
    [
        ("es", "es", "Deshacer", "No hay ninguna votación"),
        ("es-MX,es;q=0.9,en;q=0.8", "es", "Deshacer", "No hay ninguna votación"),
        ("pt", "pt", "Desfazer", "Não há nenhuma votação"),
        ("pt-BR", "pt-br", "Desfazer", "Não há nenhuma votação"),
        ("pt-PT", "pt", "Desfazer", "Não há nenhuma votação"),
        ("de,es;q=0.5", "es", "Deshacer", "No hay ninguna votación"),
        ("de", "en", "Undo", "There is no board"),
        ("", "en", "Undo", "There is no board"),
    ],
)
def test_accept_language_selects_translation(client, board, accept_language, language, undo, not_found_text):
    page = get_in_language(client, "/b/demo/", accept_language).text
    assert f'<html lang="{language}">' in page
    assert f"{undo}<kbd" in page
    assert not_found_text in get_in_language(client, "/b/nothing/", accept_language).text
    error = get_in_language(client, "/api/boards/nothing/ballot", accept_language).json()
    assert (error["code"], error["detail"][: len(not_found_text)]) == ("not_found", not_found_text)


@pytest.mark.parametrize(
    ("accept_language", "word"), [("es", "Contraseña"), ("pt-BR", "Senha"), ("pt-PT", "passe")]
)
def test_django_built_in_translations_use_regional_variant_from_accept_language(
    client, db, accept_language, word
):
    assert word in get_in_language(client, "/accounts/login/", accept_language).text


def test_admin_is_always_in_english(admin_client, board):
    page = get_in_language(admin_client, "/admin/auth/user/", "es").text
    assert 'lang="en"' in page
    assert "Username" in page


@pytest.mark.parametrize(
    "path",
    [
        *(f"/b/demo/{page}/" for page in ("leaderboard", "leaderboard/rows", "present/rows", "results")),
        *(f"{API_PATH}/{call}" for call in ("ballot", "leaderboard", "results")),
    ],
)
def test_cached_responses_are_not_shared_between_languages(client, make_board, path):
    """On a blind board even the names are translated."""
    board = make_board(blind=True)
    first_id, second_id, _ = board.items.values_list("id", flat=True)
    ledger.record_match(board, left_id=first_id, right_id=second_id, outcome="left")
    words, etag = {"es": "Opción", "pt": "Opção", "en": "Entry"}, ""
    for language in [*words, *words]:
        response = client.get(path, headers={"Accept-Language": language, "If-None-Match": etag})
        assert re.findall(r"(Opción|Opção|Entry) \w", response.text)[:1] == [words[language]]
        assert response["Cache-Control"] == "private, no-cache"
        etag = response.get("ETag", "")


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("es", ["1 opción aún no se ha comparado", "2 opciones aún no se han comparado"]),
        ("pt", ["1 opção ainda não foi comparada", "2 opções ainda não foram comparadas"]),
    ],
)
def test_translated_results_page_uses_singular_or_plural_according_to_item_count(
    client, board, language, sentences
):
    first_id, second_id, _ = board.items.values_list("id", flat=True)
    ledger.record_match(board, left_id=first_id, right_id=second_id, outcome="left")
    assert sentences[0] in get_in_language(client, "/b/demo/results/", language).text
    ledger.add_items(board, [Item(name="D")])
    assert sentences[1] in get_in_language(client, "/b/demo/results/", language).text


@pytest.mark.parametrize("language", ["es", "pt", "pt-BR"])
def test_numeric_attributes_are_not_localized(client, make_board, language):
    """A decimal comma or a thousands separator would break a chart, a link or a script."""
    board = make_board(items=0, rule="football", quota=5000, entries="both")
    first_id, second_id, third_id = 1_234_567, 1_234_568, 1_234_569
    ledger.add_items(board, [Item(pk=pk, name=f"Team {pk}") for pk in (first_id, second_id, third_id)])
    for other, score in ((second_id, 3), (third_id, 0), (second_id, 1)):
        ledger.record_match(board, left_id=first_id, right_id=other, left_score=score, right_score=1)

    def get_numeric_attributes(path, language):
        page = get_in_language(client, f"/b/demo/{path}", language).text
        attributes = re.findall(r'([\w-]+)="([^"]*\d[^"]*)"', page)
        ignored_attributes = ("aria-label", "data-too-large", "data-rendered-at", "data-etag")
        return [
            (name, value) for name, value in attributes if name not in ignored_attributes and len(value) != 64
        ]

    for path in (
        "leaderboard/",
        f"items/{first_id}/",
        f"versus/?a={first_id}&b={second_id}",
        "results/",
        "present/",
        "enter/",
    ):
        assert get_numeric_attributes(path, language) == get_numeric_attributes(path, "en"), path
