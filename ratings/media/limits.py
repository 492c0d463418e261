"""Size limits for texts, recordings and documents. Picture limits are in `picture_limits`."""

from dataclasses import dataclass

from ratings.errors import ApplicationError
from ratings.media import picture_limits
from ratings.media.file_types import FileType
from ratings.media.picture_limits import MEGA

MAX_TEXT_BYTES = MEGA
MAX_INLINE_BYTES = 50 * MEGA  # a larger file is converted by a job, not during the request
MAX_VIDEO_PIXELS = 4096 * 2304  # per frame
MAX_FRAME_RATE = 240  # frames per second


@dataclass(frozen=True)
class MediaLimits:
    pictures: picture_limits.PictureLimits
    max_recording_bytes: int
    max_minutes: int
    max_document_bytes: int
    max_pages: int
    max_inline_pages: int  # a longer document is rendered by a job, not during the request
    requires_video: bool | None = None  # True: must have a video track; False: must not; None: either

    def get_max_bytes(self, file_type: FileType) -> int:
        return {
            FileType.TEXT: MAX_TEXT_BYTES,
            FileType.PICTURE: self.pictures.max_bytes,
            FileType.RECORDING: self.max_recording_bytes,
            FileType.DOCUMENT: self.max_document_bytes,
        }[file_type]

    def check_duration(self, seconds: float) -> None:
        if seconds > self.max_minutes * 60 + 1:
            raise ApplicationError(
                f"The recording is longer than {self.max_minutes} minutes.", code="too_long"
            )

    def check_page_count(self, count: int) -> None:
        if count > self.max_pages:
            raise ApplicationError(
                f"The document has more than {self.max_pages} pages.", code="too_many_pages"
            )


def check_bytes(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise ApplicationError(f"The file is larger than {max_bytes // MEGA:,} MB.", code="too_many_bytes")


ORGANISER_LIMITS = MediaLimits(
    picture_limits.ORGANISER_PICTURE_LIMITS,
    max_recording_bytes=2000 * MEGA,
    max_minutes=120,
    max_document_bytes=250 * MEGA,
    max_pages=200,
    max_inline_pages=10,
)
VISITOR_LIMITS = MediaLimits(
    picture_limits.VISITOR_PICTURE_LIMITS,
    max_recording_bytes=200 * MEGA,
    max_minutes=10,
    max_document_bytes=40 * MEGA,
    max_pages=30,
    max_inline_pages=0,
)
