"""Bodies, pictures and zips past the limits, sent to a server whose processes have a cap on memory."""

import io
import json
import resource
import struct
import time
import zipfile
import zlib
from functools import partial

from tests import servers
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, create_board

MAX_MEMORY_BYTES = 512 * 2**20
MAX_REJECTION_SECONDS = 2


def run_scenario(short):
    set_memory_limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with servers.create_site() as site:
        create_board(site, entries="both")
        auth_headers = samples.create_admin_token(site)
        upload_path = f"/api/boards/{BOARD_SLUG}/files"
        latencies = []
        with site.create_server(workers=1, preexec_fn=set_memory_limit) as server:

            def assert_rejected(path, body, headers, expected_statuses):
                with Client(server.port) as client:
                    start_time = time.monotonic()
                    status, response_body, _ = client.send(path, body, headers)
                    latencies.append(time.monotonic() - start_time)
                assert status in expected_statuses, (path, status, response_body[:200])
                return json.loads(response_body)["detail"]

            with Client(server.port) as client:
                body, headers = samples.encode_multipart(samples.generate_picture(0), "fine.jpg")
                assert client.send(upload_path, body, headers | auth_headers)[0] == 200

            for path, length, headers in (
                (f"/api/boards/{BOARD_SLUG}/votes", 20_000, {}),
                (f"/b/{BOARD_SLUG}/", 2 * 10**6, {}),
                (f"/b/{BOARD_SLUG}/enter/", 50 * 10**6, {}),
                ("/admin/login/", 10**9, {}),
                (upload_path, 10**7, {}),
                (upload_path, 10**10, auth_headers),
            ):
                assert_rejected(path, b"x", {"Content-Length": str(length), **headers}, [413])
            yield "6 oversized bodies were refused by their declared length"

            for name, data in (
                ("2.5 gigapixels.png", _build_blank_png(50_000)),
                ("1 GB of zeros.zip", _build_zip({f"{n}.png": bytes(2 * 10**8) for n in range(5)})),
                ("30,000 files.zip", _build_zip({f"{n}.png": b"" for n in range(30_000)})),
            ):
                body, headers = samples.encode_multipart(data, name)
                yield assert_rejected(upload_path, body, headers | auth_headers, [400, 413])
            peak_mb = max(samples.measure_memory_mb(server, "VmHWM"))
            with Client(server.port) as client:
                assert client.send(f"/api/boards/{BOARD_SLUG}/ballot")[0] == 200
        assert site.run_python("print(Item.objects.exclude(picture='').count())") == "1"
        yield (
            f"slowest refusal {max(latencies):.2f} s (limit {MAX_REJECTION_SECONDS}); "
            f"peak {peak_mb:.0f} MB (cap {MAX_MEMORY_BYTES >> 20})"
        )
        assert max(latencies) < MAX_REJECTION_SECONDS


def _build_blank_png(side):
    def build_chunk(chunk_type, data):
        return (
            struct.pack(">I", len(data))
            + chunk_type
            + data
            + struct.pack(">I", zlib.crc32(chunk_type + data))
        )

    compressor, row = zlib.compressobj(1), bytes(1 + side // 8)
    pixels = b"".join(compressor.compress(row) for _ in range(side)) + compressor.flush()
    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + build_chunk(b"IHDR", header)
        + build_chunk(b"IDAT", pixels)
        + build_chunk(b"IEND", b"")
    )


def _build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
