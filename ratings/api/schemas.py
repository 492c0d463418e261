"""The API's request and response schemas, from which its OpenAPI schema is generated."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from ratings.api.model_fields import NO_NUL_PATTERN, build_schema_base
from ratings.models import Board, Item, Match
from ratings.names import normalize_text
from ratings.voting.next_ballot import MAX_PREFETCHED_BALLOTS

Id = Annotated[int, Field(ge=1, le=2**63 - 1)]
Token = Annotated[str, Field(max_length=400)]
Rating = Annotated[float, Field(ge=-1_000_000, le=1_000_000)]
Choice = Literal["left", "right", "skip", "tie", "both_bad", "cant_judge"]
End = Literal["too_few", "preparing", "finished", "incomplete", "quota", "closed", "expired"]


def build_text_field(max_length: int, min_length: int = 0) -> Any:
    return Field(min_length=min_length, max_length=max_length, pattern=NO_NUL_PATTERN)


Lines = Annotated[
    str, StringConstraints(strip_whitespace=False), build_text_field(20_000), AfterValidator(normalize_text)
]


class Given(BaseModel):
    """A misspelt field is an error, rather than a setting that silently keeps its default."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class StudyEnding(BaseModel):
    code: str
    redirect: str = Field(description="Where the recruiter expects them back. Either may be empty.")


class Error(BaseModel):
    detail: str
    code: str
    completion: StudyEnding | None = Field(None, description="With the 409 for one who has finished a study.")


ERRORS = {frozenset({400, 401, 403, 404, 409, 413, 422, 429, 503}): Error}


class Media(BaseModel):
    kind: Literal["audio", "video", "document"]
    url: str = Field(description="Takes Range requests.")
    pages: list[str] = Field([], description="A document's pages, as pictures.")


class Content(BaseModel):
    description: str
    markdown: bool = Field(description="The description is Markdown.")
    media: Media | None
    picture: str | None
    thumbnail: str | None
    full: str | None
    srcset: str | None
    width: int | None
    height: int | None


class Card(Content):
    id: int
    name: str
    link: str
    attributes: list[tuple[str, str]]  # the names and values that the organiser chose to show


class OutputCard(Content):
    """On an arena, where nothing tells whose it is."""

    report: str = Field(description="The page on which a voter can report it.")


class QuotaProgress(BaseModel):
    done: int
    quota: int


class OfferedBallot(BaseModel):
    ballot: str
    prompt: Content | None = Field(None, description="Only on an arena.")
    left: Card | OutputCard
    right: Card | OutputCard


class Asked(BaseModel):
    choices: list[Choice]
    questions: dict[int, str]
    takes_notes: bool
    min_view_seconds: int


class FirstBallot(OfferedBallot):
    asked: Asked
    progress: QuotaProgress | None


class Undo(BaseModel):
    ballot: Token
    holding: list[Token] = Field(
        default_factory=list,
        max_length=MAX_PREFETCHED_BALLOTS,
        description="The other ballots that the client has in hand.",
    )


class HeldBallots(BaseModel):
    holding: list[Token] = Field(
        min_length=1, max_length=MAX_PREFETCHED_BALLOTS, description="Ballots of one voter."
    )


class JudgedBallots(BaseModel):
    judged: list[Token] = Field(description="Those of `holding` whose vote would be refused as a repeat.")
    quota_reached: bool


class Vote(Undo):
    choice: Choice = Field(description="One of those that the board's `choices` offers.")
    answers: dict[int, Choice] | None = Field(
        None, max_length=4, description="For questions 2 to 5, by number."
    )
    note: str = ""
    response_ms: float | None = Field(None, allow_inf_nan=False, description="Defaults to the ballot's age.")


class Next(BaseModel):
    next: OfferedBallot | None
    end: End | None
    completion: StudyEnding | None = Field(None, description="Once the voter has finished a study.")
    progress: QuotaProgress | None


class Movement(BaseModel):
    rating: float
    change: float


class Change(BaseModel):
    left: Movement
    right: Movement


class Model(BaseModel):
    id: int
    name: str


class Models(BaseModel):
    left: Model
    right: Model


class Receipt(Next):
    counted: bool
    reason: Literal["repeat", "withdrawn", "own_entry", "quota"] | None
    resent: bool = Field(description="This very ballot had been counted before.")
    change: Change | None
    models: Models | None = Field(None, description="On an arena that is not blind, who was on each side.")


class Ranked(BaseModel):
    id: int
    rank: int
    name: str
    rating: float
    wins: int
    draws: int
    losses: int


class LeaderboardRow(Ranked):
    thumbnail: str | None
    provisional: bool


class Leaderboard(BaseModel):
    items: list[LeaderboardRow]
    next: str | None


class FitRow(LeaderboardRow):
    fit: float
    fit_low: float
    fit_high: float
    rank_best: int
    rank_worst: int
    chance_best: float
    chance_top: float
    logit: float
    se: float
    infit: float | None
    outfit: float | None
    predicted: bool = Field(description="It has no votes, and was placed by its picture or text.")


class FitPage(BaseModel):
    items: list[FitRow]
    next: str | None
    verdict: str
    held_votes: int
    top_right: float | None
    votes: int
    reliability: float
    votes_needed: int | None
    groups: int
    computed_at: AwareDatetime
    current: bool


SETTING_NAMES = """title description rule k start_rating skip_is_draw takes_votes pairing top
    allow_repeats quota
    learn is_study access allow_embed entries blind markdown hide_standings status opens_at closes_at
    time_zone choices question_2 question_3 question_4 question_5 takes_notes min_view_seconds captions
    walking"""


class Settings(build_schema_base(Board, SETTING_NAMES, Given)):  # type: ignore[misc]
    """Whatever is left out keeps its value, or gets its default on a new board."""


class NewBoard(Settings):
    slug: str = Field(pattern=r"^[-a-zA-Z0-9_]{1,60}$")
    arena: bool = Field(False, description="Its items are models, compared by their outputs for prompts.")


class BoardOut(NewBoard):
    state: Literal["draft", "open", "closed"] = Field(
        description="`status`, with the set times taken into account."
    )
    url: str = Field(description="The link to share, with the secret of a `link` board.")


class NewItem(build_schema_base(Item, "link markdown", Given)):  # type: ignore[misc]
    description: Lines = ""
    name: Annotated[str, build_text_field(300, 1)]
    rating: Rating | None = Field(None, description="Its starting rating.")
    source_id: Annotated[str, build_text_field(200)] = Field(
        "", description="Your own id, which wins over the name."
    )


class NewItems(Given):
    items: list[NewItem] = Field(max_length=1000)


class Added(BaseModel):
    added: int
    repeated: int
    ids: list[int]
    refused: list[str]


class ItemOut(Card):
    status: str
    source_id: str


class Items(BaseModel):
    items: list[ItemOut]
    next: str | None


class NewMatch(build_schema_base(Match, "left_score right_score weight neutral knockout", Given)):  # type: ignore[misc]
    key: Annotated[str, build_text_field(200, 1)] = Field(
        description="Your own id for it. A key counts once on a board."
    )
    left: Id
    right: Id
    winner: Literal["left", "right", "tie", "both_bad"] | None = Field(
        None, description="May be left to the scores."
    )
    voter: Annotated[str, build_text_field(200)] = Field(
        "", description="Your own name for whoever judged it."
    )
    prompt_id: Annotated[str, build_text_field(200)] | int = Field(
        "", description="On an arena, its prompt's id."
    )
    played_at: AwareDatetime | date | None = Field(
        None, description="A time, or only a day. By default, now."
    )
    competition: Annotated[str, build_text_field(200)] = ""
    shootout: Literal["left", "right"] | None = None


class MatchOut(BaseModel):
    id: int
    left: int
    right: int
    winner: str
    skipped: bool
    said: str = Field(description="both_bad or cant_judge, if the voter said so.")
    voter: str | None
    prompt_id: str | None
    played_at: AwareDatetime
    date_only: bool
    void: bool
    left_before: float
    right_before: float
    left_after: float
    right_after: float


class Matches(BaseModel):
    matches: list[MatchOut]
    next: str | None
