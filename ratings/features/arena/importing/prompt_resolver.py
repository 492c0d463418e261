"""Matches the prompts in an imported file to stored prompts, by prompt ID or content digest."""

import re
from collections.abc import Iterable

from ratings.importing.lookups import filter_in_batches
from ratings.importing.matches.prompt_reference import PromptReference
from ratings.media.store import compute_digest
from ratings.models import Board, Prompt
from ratings.tables.cells import MAX_ID_LENGTH

# Matches the label that exports give to a prompt without an ID.
_GENERATED_LABEL_PATTERN = re.compile(f"[0-9a-f]{{{Prompt.LABEL_LENGTH}}}")


def compute_prompt_digest(text: str, file_digest: str = "") -> str:
    """Return the digest of a prompt's `text` and `file_digest`, or an empty string if both are empty."""
    return compute_digest(f"{text}\0{file_digest}".encode()) if text or file_digest else ""


class PromptResolver:
    """Looks up prompts by label or content digest during an import, and collects unsaved `new_prompts`.

    Only the stored prompts that could match `references` or `digests` are loaded.
    """

    def __init__(self, board: Board, references: Iterable[PromptReference], digests: Iterable[str]) -> None:
        self.by_label: dict[str, Prompt] = {}
        self.by_digest: dict[str, Prompt] = {}
        self.new_prompts: list[Prompt] = []
        for prompt in _query_candidate_prompts(board, references, set(digests) - {""}):
            self.index_prompt(prompt)

    @classmethod
    def from_vote_prompts(cls, board: Board, references: list[PromptReference]) -> PromptResolver:
        return cls(board, references, (compute_prompt_digest(reference.text) for reference in references))

    def index_prompt(self, prompt: Prompt) -> None:
        self.by_label.setdefault(prompt.label, prompt)
        if prompt.digest:
            self.by_digest.setdefault(prompt.digest, prompt)

    def find_prompt(self, key: str, text: str, digest: str) -> Prompt | None:
        """Return the prompt with the ID `key`, or else the prompt with the content `digest`, or None.

        Prompts with different keys never match, even with equal content. If `key` is empty, `text` is also
        tried as a prompt label.
        """
        same_content_prompt = self.by_digest.get(digest)
        if key:
            return self.by_label.get(key) or (
                same_content_prompt if same_content_prompt and not same_content_prompt.key else None
            )
        return (
            same_content_prompt
            or (self.by_label.get(text) if digest == compute_prompt_digest(text) else None)
            or (self.by_label.get(digest[: Prompt.LABEL_LENGTH]))
        )

    def add_prompt(self, prompt: Prompt) -> Prompt:
        self.new_prompts.append(prompt)
        self.index_prompt(prompt)
        return prompt

    def get_or_create_prompt(self, reference: PromptReference) -> Prompt | None:
        """Return the prompt that matches `reference`, or else add an unsaved Prompt to `new_prompts` and
        return that prompt.

        Return None if `reference` is empty.
        """
        key, text = reference
        if not (key or text):
            return None
        if existing_prompt := self.find_prompt(key, text, compute_prompt_digest(text)):
            return existing_prompt
        if not key and len(text.split()) == 1 and len(text) <= MAX_ID_LENGTH:
            key, text = text, ""
        return self.add_prompt(Prompt(key=key, description=text, digest=compute_prompt_digest(text)))


def _query_candidate_prompts(
    board: Board, references: Iterable[PromptReference], digests: set[str]
) -> list[Prompt]:
    """Return the stored prompts that could match `references` or `digests`, oldest first."""
    labels = {key or text for key, text in references if 0 < len(key or text) <= MAX_ID_LENGTH}
    keys = labels | {digest[: Prompt.LABEL_LENGTH] for digest in digests}
    if any(map(_GENERATED_LABEL_PATTERN.fullmatch, labels)):
        keys.add("")
    prompts = board.prompts.only("board", "key", "digest", "attributes")
    candidates = {*filter_in_batches(prompts, "key", keys), *filter_in_batches(prompts, "digest", digests)}
    return sorted(candidates, key=lambda prompt: prompt.pk)
