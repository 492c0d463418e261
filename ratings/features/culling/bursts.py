"""Groups a board's pictures into bursts (sets of near-duplicates) by perceptual hash."""

from django.db.models import F

from ratings import ledger
from ratings.infra.jobs import report_progress
from ratings.media import perceptual_hash
from ratings.models import Board, PerceptualHash

BATCH_SIZE = 500


def update_bursts(board: Board) -> None:
    """Store a perceptual hash and a burst (group of near-duplicates) for each new or replaced picture.

    A picture joins the burst of its nearest similar picture only if it also resembles that burst's first
    picture. Otherwise gradually changing pictures would all form one burst.
    """
    unassigned_items = board.items.exclude(picture="").exclude(perceptual_hash__picture=F("picture"))
    pictures = list(unassigned_items.order_by("pk").values_list("pk", "picture"))
    for batch_start_index in range(0, len(pictures), BATCH_SIZE):
        new_hashes: list[PerceptualHash] = []
        for pk, picture in pictures[batch_start_index : batch_start_index + BATCH_SIZE]:
            report_progress(batch_start_index + len(new_hashes), len(pictures), "Finding near-duplicates")
            new_hashes.append(
                PerceptualHash(
                    item_id=pk,
                    picture=picture,
                    signature=perceptual_hash.compute_stored_signature(picture),
                    burst=pk,
                )
            )
        batch_item_ids = [picture_hash.item_id for picture_hash in new_hashes]
        assigned_hashes = (
            PerceptualHash.objects.filter(item__board=board)
            .exclude(signature="")
            .exclude(item__in=batch_item_ids)
        )
        _assign_bursts(
            list(assigned_hashes), [picture_hash for picture_hash in new_hashes if picture_hash.signature]
        )
        with ledger.lock_board(board, items_changed=True):
            existing_ids = set(board.items.filter(pk__in=batch_item_ids).values_list("pk", flat=True))
            PerceptualHash.objects.filter(item__in=batch_item_ids).delete()
            PerceptualHash.objects.bulk_create(
                picture_hash for picture_hash in new_hashes if picture_hash.item_id in existing_ids
            )


def _assign_bursts(assigned_hashes: list[PerceptualHash], new_hashes: list[PerceptualHash]) -> None:
    all_hashes = assigned_hashes + new_hashes
    signatures = perceptual_hash.to_signature_array([picture_hash.signature for picture_hash in all_hashes])
    index_by_item = {picture_hash.item_id: index for index, picture_hash in enumerate(all_hashes)}
    for index in range(max(len(assigned_hashes), 1), len(all_hashes)):
        distances = perceptual_hash.compute_distances(signatures[index], signatures[:index])
        nearest_index = int(distances.argmin())
        burst_first_signature = signatures[index_by_item.get(all_hashes[nearest_index].burst, nearest_index)]
        if (
            distances[nearest_index] <= perceptual_hash.MAX_SIMILAR_DISTANCE
            and perceptual_hash.compute_hamming_distances(signatures[index], burst_first_signature)
            <= perceptual_hash.MAX_BURST_HAMMING_DISTANCE
        ):
            all_hashes[index].burst = all_hashes[nearest_index].burst
