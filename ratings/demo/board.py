"""The demo board: 24 posters to vote on, and no votes."""

from pathlib import Path

from ratings import ledger
from ratings.media import store
from ratings.media.parallel import map_in_parallel
from ratings.models import Board, Item

SLUG = "demo"
POSTER_DIRECTORY = Path(__file__).with_name("posters")
DESCRIPTIONS_BY_NAME = {
    "Blue Ridge": "Misty blue mountains under a peach sky.",
    "Workshop": "Quarter circles in primary colours.",
    "Last Light": "A striped sun sinking into a violet sea.",
    "Pulsar": "White lines rising to peaks on black.",
    "Citrus": "Slices of orange and lemon on green.",
    "Side A": "Seventies stripes bending round a corner.",
    "Far Orbit": "A ringed planet among stars.",
    "Vertigo": "A chequerboard folding into itself.",
    "Regatta": "Sailing boats on a bright blue sea.",
    "Sunflower": "A golden spiral of seeds.",
    "Night Shift": "Lit windows under a full moon.",
    "Overprint": "Three inks overlapping on white.",
    "Dunes": "Rust-red sand under a white sun.",
    "High Tide": "Rows of indigo waves and a red sun.",
    "Glasshouse": "Green fronds on pink.",
    "Building Blocks": "Stacked cubes in coral and blue.",
    "North Light": "A lighthouse sweeping the night.",
    "Fade Out": "Black dots dissolving into yellow.",
    "Lift Off": "Striped balloons among clouds.",
    "Loose Ends": "Winding cream paths on red.",
    "Deep Woods": "Fir trees fading into fog.",
    "Resonance": "Fine glowing loops on purple.",
    "Courtyard": "Steps and an arch in terracotta.",
    "Balance": "Pebbles stacked on one another.",
}


def create_demo_board() -> Board:
    """Create the demo board if needed, add the posters that it lacks, and return it."""
    board = Board.objects.filter(slug=SLUG).first() or ledger.create_board(
        slug=SLUG, title="Which poster is better?"
    )
    if missing_names := _find_missing_names(board):
        with store.open_saver() as saver:
            pictures = map_in_parallel(lambda name: saver.save(_read_poster(name)), missing_names)
            items = {
                name: Item(
                    name=name,
                    description=DESCRIPTIONS_BY_NAME[name],
                    source_id=f"demo:{name}",
                    **picture._asdict(),
                )
                for name, picture in zip(missing_names, pictures, strict=True)
            }
            with ledger.lock_board(board):  # another node may have added some meanwhile
                ledger.add_items(board, [items[name] for name in _find_missing_names(board) if name in items])
    return board


def _find_missing_names(board: Board) -> list[str]:
    names_by_source_id = {f"demo:{name}": name for name in DESCRIPTIONS_BY_NAME}
    stored_ids = set(board.items.filter(source_id__in=names_by_source_id).values_list("source_id", flat=True))
    return [name for source_id, name in names_by_source_id.items() if source_id not in stored_ids]


def _read_poster(name: str) -> bytes:
    return (POSTER_DIRECTORY / f"{name.lower().replace(' ', '-')}.webp").read_bytes()
