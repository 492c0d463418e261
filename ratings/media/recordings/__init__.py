"""Validate audio and video with PyAV, strip metadata, and transcode only if browsers cannot play the file."""

from ratings.media.recordings.converting import convert_recording, needs_only_copying, needs_repair
from ratings.media.recordings.reading import probe_recording

__all__ = ["convert_recording", "needs_only_copying", "needs_repair", "probe_recording"]
