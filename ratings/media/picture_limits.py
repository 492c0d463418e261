"""Size limits for pictures and zip archives, all checked before decoding."""

from dataclasses import dataclass

from ratings.errors import ApplicationError

MEGA = 1_000_000


@dataclass(frozen=True)
class PictureLimits:
    max_bytes: int
    max_pixels: int  # of all frames together
    max_frames: int

    def check_bytes(self, count: int) -> None:
        if count > self.max_bytes:
            raise ApplicationError(
                f"The file is larger than {self.max_bytes // MEGA} MB.", code="too_many_bytes"
            )

    def check_pixels(self, count: int) -> None:
        if count > self.max_pixels:
            raise self.build_pixel_limit_error()

    def build_pixel_limit_error(self) -> ApplicationError:
        return ApplicationError(
            f"The picture has more than {self.max_pixels // MEGA} megapixels, counting every frame.",
            code="too_many_pixels",
        )

    def check_frames(self, count: int) -> None:
        if count > self.max_frames:
            raise ApplicationError(
                f"The animation has more than {self.max_frames:,} frames.", code="too_many_frames"
            )


ORGANISER_PICTURE_LIMITS = PictureLimits(max_bytes=250 * MEGA, max_pixels=250 * MEGA, max_frames=2000)
VISITOR_PICTURE_LIMITS = PictureLimits(max_bytes=40 * MEGA, max_pixels=65 * MEGA, max_frames=500)

MAX_ZIP_BYTES = 4000 * MEGA
MAX_ZIP_UNPACKED_BYTES = 8000 * MEGA
MAX_ZIP_ENTRIES = 20_000
# Pictures are already compressed, so a large archive above this ratio is a zip bomb.
MAX_ZIP_COMPRESSION_RATIO = 100
