"""Statistical disclosure control: which groups' results can be published without exposing individuals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set

MIN_CELL_SIZE = 5  # people


def check_disclosure_safety(population: Iterable[int], groups: Iterable[Set[int]]) -> Iterator[bool]:
    """Yield, for each of `groups`, whether its results can be published without exposing an individual.

    The overall results and every earlier safe group count as published. Published groups partition
    `population` into cells, as in a Venn diagram. Any sum or difference of their results covers whole cells,
    so a group is unsafe if it would create a cell with fewer than MIN_CELL_SIZE people.
    """
    cell_by_person = dict.fromkeys(population, 0)
    cell_sizes = [len(cell_by_person)]
    for group in groups:
        overlap_counts = Counter(cell_by_person[person] for person in group)
        is_safe = bool(overlap_counts) and not any(
            count < MIN_CELL_SIZE or 0 < cell_sizes[cell] - count < MIN_CELL_SIZE
            for cell, count in overlap_counts.items()
        )
        if is_safe:
            new_cells = {cell: len(cell_sizes) + offset for offset, cell in enumerate(overlap_counts)}
            for cell, count in overlap_counts.items():
                cell_sizes[cell] -= count
                cell_sizes.append(count)
            cell_by_person.update({person: new_cells[cell_by_person[person]] for person in group})
        yield is_safe
