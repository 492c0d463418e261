"""A large video and its slow viewers, while people vote."""

import hashlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import numpy as np

from tests import servers
from tests.stress.voter_pool import Client, VoterPool, compute_percentile, create_board

VIEWER_COUNT, MEGABYTE = 50, 1_000_000
MAX_GROWTH_MB = 150  # two chunks for each viewer, plus a margin


def run_scenario(short):
    megabytes, limit_ms = (200, 1000) if short else (500, 250)  # the short form shares its machine
    with servers.create_temp_directory() as directory:
        clip = write_video(directory / "clip.mp4", megabytes)
        yield from _measure_streaming("a folder", {}, clip, short, limit_ms)
        if not short:
            with servers.run_seaweedfs() as bucket:
                yield from _measure_streaming("S3", bucket.env, clip, short, limit_ms)


def _measure_streaming(storage_name, env, clip, short, limit_ms):
    with servers.create_site(servers.NO_RATE_LIMITS_ENV | env) as site:
        create_board(site)
        site.run("create_board", "films")
        site.run("import_items", "films", clip)
        name, size = site.run_python(
            "print(*Item.objects.values_list('media', 'media_bytes').last())"
        ).split()
        path, size = f"/b/films/media/{name.partition('.')[0]}", int(size)
        with site.create_server(workers=1) as server:
            with VoterPool(server.port, voter_count=4) as baseline:
                baseline.wait_for_votes(200 if short else 1000)
            initial_mb = measure_peak_memory(server)
            with ThreadPoolExecutor(16) as pool:  # so that every thread of the server has read from storage
                list(pool.map(lambda _: _hash_range_download(server.port, path, 1), range(32)))
            assert _hash_full_download(server, path) == _hash_range_download(server.port, path, size)
            growth = measure_peak_memory(server) - initial_mb
            yield (
                f"{size // MEGABYTE} MB from {storage_name}, whole and by ranges: "
                f"peak memory grew by {growth:.0f} MB"
            )
            assert growth < MAX_GROWTH_MB / 3
            with (
                open_slow_viewers(server.port, path, size) as statuses,
                VoterPool(server.port, voter_count=4) as voter_pool,
            ):
                voter_pool.wait_for_votes(200 if short else 1000)
            assert set(voter_pool.statuses) == {200}
            assert (statuses.count(206), statuses.count(200)) == (VIEWER_COUNT, 2), statuses
            p99, baseline_p99 = (
                compute_percentile(voters.latencies, 0.99) * 1000 for voters in (voter_pool, baseline)
            )
            growth = measure_peak_memory(server) - initial_mb
            yield (
                f"{VIEWER_COUNT} slow viewers and 10 slow downloads: "
                f"votes' p99 {p99:.0f} ms (limit {limit_ms}; "
                f"{baseline_p99:.0f} without), memory grew by {growth:.0f} MB (limit {MAX_GROWTH_MB})"
            )
            assert p99 < limit_ms
            assert growth < MAX_GROWTH_MB


def write_video(path, megabytes):
    """Write a video of about `megabytes` to `path`, by repeating one frame of noise. Return `path`."""
    noise = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 10, {"preset": "ultrafast", "qp": "10"})
        stream.cctx.width, stream.cctx.height = 1280, 720
        (first_packet,) = stream.encode(av.VideoFrame.from_ndarray(noise)) + stream.encode(None)
        frame, time_base = bytes(first_packet), first_packet.time_base
        for count in range(megabytes * MEGABYTE // len(frame) + 1):
            packet = av.Packet(frame)
            packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, True
            packet.pts = packet.dts = count
            output.mux(packet)
    return path


def measure_peak_memory(server):
    """Return the summed peak resident memory of `server` and its child processes, in MB."""
    pid = server.process.pid
    children = [
        process_id
        for task in Path(f"/proc/{pid}/task").glob("*/children")
        for process_id in task.read_text().split()
    ]
    statuses = (Path(f"/proc/{process_id}/status").read_text() for process_id in (pid, *children))
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000


def _hash_full_download(server, path):
    with servers.open_url(server.url + path) as response:
        return hashlib.file_digest(response, "sha256").hexdigest()


def _hash_range_download(port, path, size):
    digest, start = hashlib.sha256(), 0
    with Client(port) as client:
        while start < size:
            status, part, _ = client.send(path, headers={"Range": f"bytes={start}-"})
            assert status == 206
            digest.update(part)
            start += len(part)
    return digest.hexdigest()


@contextmanager
def open_slow_viewers(port, path, size):
    """Open clients that each read 10 kB/s, and yield their response statuses. The last ten send no Range."""
    ranges = [f"Range: bytes={size * n // VIEWER_COUNT}-\r\n" for n in range(VIEWER_COUNT)] + [""] * 10
    with ExitStack() as stack:
        viewers, stop_event = [stack.enter_context(socket.socket()) for _ in ranges], threading.Event()
        for viewer, range_header in zip(viewers, ranges, strict=True):
            viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            viewer.settimeout(30)
            viewer.connect(("127.0.0.1", port))
            viewer.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{range_header}\r\n".encode())
        statuses = [int(viewer.recv(12).split()[1]) for viewer in viewers]

        def read_slowly():
            while not stop_event.wait(0.1):
                for viewer, status in zip(viewers, statuses, strict=True):
                    if status < 300:
                        viewer.recv(1000)

        (thread := threading.Thread(target=read_slowly)).start()
        stack.callback(thread.join)
        stack.callback(stop_event.set)
        yield statuses
