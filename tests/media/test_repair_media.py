"""`repair_media` converts again the recordings that an earlier version stored wrongly."""

import pytest
from django.core.files.storage import default_storage

from ratings.infra import storage
from ratings.media import store
from tests.commands import run_command
from tests.media.recordings import build_audio, build_video
from tests.media.test_audio_tags import ID3V1, TITLE
from tests.media.test_playback import OPEN_GOP, assert_keyframes_are_idr_pictures, encode_video, remux_video
from tests.media.test_recordings import ingest_bytes, list_codecs

pytestmark = pytest.mark.django_db(transaction=True)


def test_repair_media_command_replaces_only_faulty_audio_and_video_files(make_board):
    files = {
        "tagged.mp3": ingest_bytes("a.mp3", build_audio("mp3", "libmp3lame"))[1][:-200] + ID3V1,
        "open-gop.mp4": remux_video(encode_video(OPEN_GOP), bitstream_filter="filter_units=remove_types=6"),
        "opus.ogg": build_audio("ogg", "libopus"),
        "sound.mp3": ingest_bytes("a.mp3", build_audio("mp3", "libmp3lame"))[1],
        "video.mp4": ingest_bytes("a.mp4", build_video())[1],
        "damaged.mp4": build_video()[:3000],
    }
    board = make_board(items=list(files))
    old_names = {name: store.generate_name(name[name.index(".") :]) for name in files}
    for name, data in files.items():
        store.write_files({storage.get_media_path(old_names[name]): data})
        board.items.filter(name=name).update(media=old_names[name], media_bytes=len(data), digest=name)

    report = run_command("repair_media")[1]
    assert "Repaired 3 of 6 recordings." in report
    assert "“damaged.mp4”" in report
    served = {}
    for item in board.items.all():
        assert (item.status, item.digest) == ("active", item.name)
        if item.media != old_names[item.name]:
            assert not default_storage.exists(storage.get_media_path(old_names[item.name]))
            served[item.name] = storage.read_byte_range(
                storage.get_media_path(item.media), 0, item.media_bytes
            )
    assert served.keys() == {"tagged.mp3", "open-gop.mp4", "opus.ogg"}
    assert TITLE not in served["tagged.mp3"]
    assert list_codecs(served["opus.ogg"]) == ["flac"]
    assert_keyframes_are_idr_pictures(served["open-gop.mp4"])
    assert "Repaired 0 of 6 recordings." in run_command("repair_media")[1]
