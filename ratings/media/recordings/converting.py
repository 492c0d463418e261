"""Write only the video and audio streams of a recording to a new file that browsers can play.

A stream that browsers already support is copied packet by packet, without re-encoding.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.bitstream import BitStreamFilterContext

from ratings.errors import ApplicationError
from ratings.media.limits import MAX_FRAME_RATE, MediaLimits
from ratings.media.recordings import audio_tags, frames, h264
from ratings.media.recordings.reading import (
    Recording,
    build_corrupt_recording_error,
    get_codec_name,
    open_recording,
    probe_recording,
)

_WAV_CODECS = ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le")
# Audio codecs that can be copied: into an audio-only file, and into each video container. Safari plays Ogg
# only from iOS 18.4 and macOS 15.4, and is reported not to play MP3 inside MP4.
_EXTENSION_BY_AUDIO_CODEC = {"mp3": "mp3", "aac": "m4a", "flac": "flac"} | dict.fromkeys(_WAV_CODECS, "wav")
_AUDIO_CODECS_BY_CONTAINER = {"mp4": ("aac", "flac"), "webm": ("opus", "vorbis")}
# A codec that is listed here is copied only in these profiles.
_PORTABLE_PROFILES = {
    "h264": ("Constrained Baseline", "Baseline", "Main", "High"),
    "aac": ("LC", "HE-AAC", "HE-AACv2"),
}
_MUXER_BY_EXTENSION = {"m4a": "mp4"}
_DEMUXER_BY_EXTENSION = {"mp4": "mov", "webm": "matroska"}
_MUXER_OPTIONS = {"mp4": {"movflags": "+faststart", "strict": "-2"}, "mp3": {"id3v2_version": "0"}}


class ConversionResult(NamedTuple):
    extension: str
    poster: bytes | None


class _ConversionPlan(NamedTuple):
    extension: str
    copy_video: bool
    audio_encoder: str | None  # None to copy the audio stream without re-encoding


def needs_only_copying(path: Path, demuxer: str, limits: MediaLimits) -> bool:
    first_frame = probe_recording(path, demuxer, limits)
    with open_recording(path, demuxer, limits) as recording:
        plan = _choose_conversion(recording, first_frame, limits)
        return (first_frame is None or plan.copy_video) and (
            recording.audio is None or not plan.audio_encoder
        )


def needs_repair(path: Path, demuxer: str, limits: MediaLimits) -> bool:
    """Return whether the recording at `path` has an appended metadata tag or needs transcoding.

    Appended tags are stripped from the file in place.
    """
    size = path.stat().st_size
    audio_tags.strip_tags(path, demuxer, limits)
    return path.stat().st_size < size or not needs_only_copying(path, demuxer, limits)


def convert_recording(
    path: Path,
    demuxer: str,
    target: Path,
    limits: MediaLimits,
    report_progress: Callable[[float, float], None],
) -> ConversionResult:
    """Write a browser-playable version of the recording at `path` to `target`. Return the new file's
    extension and, for a video, a JPEG poster frame.

    The file at `path` is modified in place, so the caller must pass a copy.
    """
    audio_tags.strip_tags(path, demuxer, limits)
    first_frame = probe_recording(path, demuxer, limits)
    with open_recording(path, demuxer, limits) as recording:
        # this may consume the packets, so the file is reopened
        plan = _choose_conversion(recording, first_frame, limits)
    with open_recording(path, demuxer, limits) as recording:
        muxer = _MUXER_BY_EXTENSION.get(plan.extension, plan.extension)
        options = {
            "fflags": "+bitexact",
            **_MUXER_OPTIONS.get(muxer, {}),
        }  # bitexact omits the date and the encoder's name
        with av.open(str(target), "w", format=muxer, container_options=options) as output:
            tracks: dict[int, _StreamCopier | _VideoEncoder | _AudioEncoder] = {}
            if (video := recording.video) is not None:
                tracks[video.index] = (
                    _StreamCopier(output, video)
                    if plan.copy_video
                    else _VideoEncoder(output, video, first_frame)
                )
            if (audio := recording.audio) is not None:
                encoder = plan.audio_encoder
                tracks[audio.index] = (
                    _AudioEncoder(output, audio, encoder) if encoder else _StreamCopier(output, audio)
                )
            elapsed_seconds = 0.0
            for packet, elapsed_seconds in _iter_packets(recording, limits):
                output.mux(tracks[packet.stream.index].process_packet(packet))
                report_progress(elapsed_seconds, recording.duration_seconds)
    if first_frame is None:
        return ConversionResult(plan.extension, None)
    with open_recording(target, _DEMUXER_BY_EXTENSION[plan.extension], limits) as converted_recording:
        return ConversionResult(
            plan.extension,
            frames.extract_poster(converted_recording.container, converted_recording.video, elapsed_seconds),
        )


def _get_format_name(stream: Any) -> str:
    """Return the codec name of `stream`. Append the codec profile if the profile is not one that all browsers
    support (`_PORTABLE_PROFILES`).
    """
    codec, profile = get_codec_name(stream), stream.cctx.profile
    is_portable = codec not in _PORTABLE_PROFILES or profile in _PORTABLE_PROFILES[codec]
    return codec if is_portable else f"{codec} {profile}"


def _has_closed_gops(recording: Recording, limits: MediaLimits) -> bool:
    """Return whether every keyframe of an H.264 stream is an IDR picture.

    Chromium fails to decode after a seek into an open GOP, even one that has its recovery point SEI.
    """
    # Browsers seek by the container's index, while FFmpeg's parser can overrule it in `is_keyframe`.
    indexed_offsets = {entry.pos for entry in recording.video.index_entries if entry.is_keyframe}
    return all(
        h264.has_idr_picture(packet)
        for packet, _seconds in _iter_packets(recording, limits)
        if packet.stream.type == "video" and (packet.is_keyframe or packet.pos in indexed_offsets)
    )


def _choose_conversion(recording: Recording, first_frame: Any, limits: MediaLimits) -> _ConversionPlan:
    audio_format = "" if recording.audio is None else _get_format_name(recording.audio)
    if first_frame is None:
        if audio_format in _EXTENSION_BY_AUDIO_CODEC:
            return _ConversionPlan(_EXTENSION_BY_AUDIO_CODEC[audio_format], False, None)
        pcm_encoder = {"pcm_s32": "pcm_s32le", "pcm_f32": "pcm_f32le", "pcm_f64": "pcm_f32le"}.get(
            audio_format[:7]
        )
        return _ConversionPlan(
            "wav" if pcm_encoder else "flac", False, pcm_encoder or "flac"
        )  # FLAC holds 24 bits
    video_format, is_compatible = _get_format_name(recording.video), frames.is_browser_compatible(first_frame)
    if (
        video_format in ("vp8", "vp9")
        and is_compatible
        and not frames.is_reoriented(first_frame)
        and audio_format in ("", *_AUDIO_CODECS_BY_CONTAINER["webm"])
    ):
        return _ConversionPlan("webm", True, None)
    encoder = "flac" if audio_format.startswith(("pcm_", "alac")) else "aac"
    copy_video = video_format == "h264" and is_compatible and _has_closed_gops(recording, limits)
    return _ConversionPlan(
        "mp4", copy_video, None if audio_format in _AUDIO_CODECS_BY_CONTAINER["mp4"] else encoder
    )


def _iter_packets(recording: Recording, limits: MediaLimits) -> Iterator[tuple[Any, float]]:
    """Yield each packet with the recording's elapsed seconds.

    The duration and frame rate limits are enforced here too, because the header may be wrong or absent.
    """
    start_seconds, elapsed_seconds, frame_count = None, 0.0, 0
    for packet in recording.container.demux(recording.streams):
        if packet.pts is not None:
            start_seconds = packet.pts * packet.time_base if start_seconds is None else start_seconds
            elapsed_seconds = max(
                elapsed_seconds,
                float((packet.pts + (packet.duration or 0)) * packet.time_base - start_seconds),
            )
            limits.check_duration(elapsed_seconds)
        frame_count += packet.stream.type == "video"
        if frame_count > (elapsed_seconds + 2) * MAX_FRAME_RATE * 1.01:
            raise ApplicationError(
                f"The video has more than {MAX_FRAME_RATE} frames a second.", code="unsupported"
            )
        yield packet, elapsed_seconds
    if (
        elapsed_seconds + float(start_seconds or 0) < recording.duration_seconds - 0.5
        and elapsed_seconds < 0.95 * recording.duration_seconds
    ):
        raise build_corrupt_recording_error()


class _StreamCopier:
    def __init__(self, output: Any, stream: Any) -> None:
        self.stream = output.add_stream_from_template(stream, opaque=True)
        self.stream.metadata.clear()
        self.last_dts: int | None = None
        filter_name = h264.METADATA_FILTER if get_codec_name(stream) == "h264" else "null"
        self.filter = BitStreamFilterContext(filter_name, stream, self.stream)

    def process_packet(self, packet: Any) -> list[Any]:
        packets = self.filter.filter(packet if packet.size else None)
        for filtered_packet in packets:
            if filtered_packet.dts is not None:
                # MediaRecorder writes non-increasing timestamps
                if self.last_dts is not None and filtered_packet.dts <= self.last_dts:
                    filtered_packet.dts = self.last_dts + 1
                    filtered_packet.pts = max(filtered_packet.pts or 0, filtered_packet.dts)
                self.last_dts = filtered_packet.dts
            filtered_packet.stream = self.stream
        return list(packets)


class _VideoEncoder:
    def __init__(self, output: Any, stream: Any, first_frame: Any) -> None:
        stream.cctx.thread_type = "AUTO"
        self.normalizer, self.last_pts = frames.FrameNormalizer(stream, first_frame), None
        options = {"crf": "20", "preset": "veryfast", "colorspace": "bt709", "color_range": "tv"}
        self.stream = output.add_stream("libx264", min(stream.guessed_rate or 30, MAX_FRAME_RATE), options)
        self.stream.cctx.width, self.stream.cctx.height = self.normalizer.width, self.normalizer.height
        self.stream.cctx.pix_fmt = "yuv420p"
        self.stream.cctx.time_base = stream.time_base  # phones record at a variable frame rate

    def process_packet(self, packet: Any) -> list[Any]:
        packets = []
        for decoded_frame in [*packet.decode(), *[None] * (not packet.size)]:
            for frame in self.normalizer(decoded_frame):
                if frame.pts is not None and (self.last_pts is None or frame.pts > self.last_pts):
                    self.last_pts, frame.pict_type = frame.pts, av.video.frame.PictureType.NONE
                    packets += self.stream.encode(frame)
        return packets if packet.size else packets + self.stream.encode(None)


class _AudioEncoder:
    def __init__(self, output: Any, stream: Any, encoder: str) -> None:
        channel_count = stream.cctx.layout.nb_channels
        sample_rate = (
            48_000 if encoder == "aac" and stream.cctx.rate not in (44_100, 48_000) else stream.cctx.rate
        )
        layout = (
            f"{channel_count}c" if "channels" in stream.cctx.layout.name else stream.cctx.layout.name
        )  # a default layout, if the stream declares none
        self.stream = output.add_stream(encoder, sample_rate, layout=layout)
        if encoder == "flac":
            # Lossy decoders give floats, whose low bits would double the file's size.
            is_high_resolution = stream.cctx.codec.lossless and stream.cctx.format.bits > 16
            self.stream.cctx.format = "s32" if is_high_resolution else "s16"
        if encoder == "aac":
            self.stream.cctx.bit_rate = 96_000 * channel_count

    def process_packet(self, packet: Any) -> list[Any]:
        frames = [*packet.decode(), *[None] * (not packet.size)]
        return [encoded_packet for frame in frames for encoded_packet in self.stream.encode(frame)]
