"""Open an untrusted recording, and select the one video stream and one audio stream to keep."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av

from ratings.errors import ApplicationError
from ratings.media.limits import MAX_VIDEO_PIXELS, MediaLimits

VIDEO_CODECS = {"av1", "h263", "h264", "hevc", "mjpeg", "mpeg4", "prores", "vp8", "vp9"}
AUDIO_CODECS = {"aac", "ac3", "alac", "amr_nb", "amr_wb", "eac3", "flac", "mp2", "mp3", "opus", "vorbis"}
# FFmpeg reads only the open file that it is handed: no protocol is allowed, not even `file`.
_CONTAINER_OPTIONS = {"protocol_whitelist": "none", "max_streams": "64"}
_DECODER_OPTIONS = {"max_pixels": str(2 * MAX_VIDEO_PIXELS)}  # a stream may change its size midway
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_ESTIMATED_DURATION_DEMUXERS = ("mp3", "aac")  # without a header, FFmpeg extrapolates from the first frames


class Recording(NamedTuple):
    container: Any
    video: Any
    audio: Any
    duration_seconds: float  # as the file declares; 0 if it does not

    @property
    def streams(self) -> list[Any]:
        return [stream for stream in (self.video, self.audio) if stream is not None]


def build_corrupt_recording_error() -> ApplicationError:
    return ApplicationError("The recording is damaged or cut short.", code="damaged")


def get_codec_name(stream: Any) -> str:
    return str(stream.cctx.codec.canonical_name) if stream.cctx else "an unknown codec"


@contextmanager
def open_recording(path: Path, demuxer: str, limits: MediaLimits) -> Iterator[Recording]:
    """Open `path` and yield its container and selected streams.

    An FFmpeg error in the block is raised as a “damaged” ApplicationError, unless it is a disk write error.
    """
    try:
        with (
            path.open("rb") as file,
            av.open(
                file,
                "r",
                format=demuxer,
                container_options=_CONTAINER_OPTIONS,
                options=_DECODER_OPTIONS,
            ) as container,
        ):
            yield _select_streams(container, demuxer, limits)
    except av.FFmpegError as error:
        if error.errno in _WRITE_ERRORS:
            raise
        raise build_corrupt_recording_error() from error


def _select_streams(container: Any, demuxer: str, limits: MediaLimits) -> Recording:
    cover_art_flag = av.stream.Disposition.attached_pic
    video_streams = [stream for stream in container.streams.video if not stream.disposition & cover_art_flag]
    audio_streams = list(container.streams.audio)
    video_stream = next(
        (candidate for candidate in video_streams if get_codec_name(candidate) in VIDEO_CODECS), None
    )
    audio_stream = next(
        (candidate for candidate in audio_streams if _is_supported_audio_codec(get_codec_name(candidate))),
        None,
    )
    for selected_stream, candidate_streams, suggested_format in (
        (video_stream, video_streams, "an MP4 with H.264"),
        (audio_stream, audio_streams, "AAC, MP3 or FLAC"),
    ):
        if candidate_streams and selected_stream is None:
            message = (
                f"The recording uses {get_codec_name(candidate_streams[0])}, which cannot be read. "
                f"Save it as {suggested_format}."
            )
            raise ApplicationError(message, code="unsupported")
    if video_stream is None and audio_stream is None:
        raise ApplicationError("The file holds no sound and no video.", code="damaged")
    if video_stream is not None and video_stream.cctx.width * video_stream.cctx.height > MAX_VIDEO_PIXELS:
        raise ApplicationError("The video is larger than 4K. Save it at 4K or less.", code="too_sharp")
    if limits.requires_video not in (None, video_stream is not None):
        raise ApplicationError(
            "A video is wanted." if limits.requires_video else "A sound alone is wanted.", code="unsupported"
        )
    recording = Recording(container, video_stream, audio_stream, 0)
    for stream in recording.streams:
        stream.cctx.options = _DECODER_OPTIONS
    durations = [
        float(candidate.duration * candidate.time_base)
        for candidate in recording.streams
        if candidate.duration
    ]
    duration_seconds = (
        0
        if demuxer in _ESTIMATED_DURATION_DEMUXERS
        else max(durations, default=(container.duration or 0) / av.time_base)
    )
    limits.check_duration(duration_seconds)
    return recording._replace(duration_seconds=duration_seconds)


def _is_supported_audio_codec(codec: str) -> bool:
    return codec in AUDIO_CODECS or codec.startswith(("pcm_", "adpcm_ms", "adpcm_ima_wav"))


def probe_recording(path: Path, demuxer: str, limits: MediaLimits) -> Any:
    """Validate the streams and decode the first frame. Return that frame for a video, or None for audio."""
    with open_recording(path, demuxer, limits) as recording:
        frame = next(recording.container.decode(recording.streams[0]), None)
        if frame is None:
            raise build_corrupt_recording_error()
        return None if recording.video is None else frame
