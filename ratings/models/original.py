"""Items' source files and perceptual hashes."""

from django.db import models

from ratings.models.item import Item


class Original(models.Model):
    """A source file that an item was imported from, visible only to organisers.

    A camera raw file and the JPEG of the same photo belong to one item.
    """

    item = models.ForeignKey(Item, models.CASCADE, related_name="originals")
    path = models.TextField()  # within the imported folder or zip
    # A file: URL, which can spell any name that a disk allows. Empty for a file that was uploaded or zipped.
    location = models.TextField(blank=True)
    shot = models.CharField(max_length=64, db_index=True)  # the same for a raw file and its JPEG
    digest = models.CharField(max_length=64, blank=True, db_index=True)  # empty if it was never read

    def __str__(self) -> str:
        return self.path


class PerceptualHash(models.Model):
    """The perceptual hash of an item's picture, and the id of the picture's group of near-duplicates
    (`burst`).
    """

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="perceptual_hash")
    picture = models.CharField(max_length=64)  # the one that was hashed
    signature = models.CharField(max_length=200, blank=True)  # hexadecimal; empty if it was unreadable
    burst = models.BigIntegerField()  # the id of the burst's first item, which may be this one

    def __str__(self) -> str:
        return f"Perceptual hash of item {self.pk}"
