"""Sample files, site setup and process inspection for the stress scenarios."""

import io
import random
from contextlib import suppress
from pathlib import Path

from PIL import Image

_PRINT_STATE_SCRIPT = """
import hashlib
from django.conf import settings
from django.core.files.storage import default_storage
from ratings.media import store
digest = hashlib.sha256(settings.SECRET_KEY.encode())
for item in Item.objects.order_by("id"):
    digest.update(repr((item.pk, item.name, item.rating, item.last_played_at)).encode())
    if item.picture:
        digest.update(store.read_picture(item.picture, 240))
print(Board.objects.count(), Item.objects.count(), Match.objects.count(), digest.hexdigest())
"""


def get_site_state(site):
    """Return the counts of boards, items and matches, and a digest of the key, ratings and pictures."""
    return site.run_python(_PRINT_STATE_SCRIPT)


def generate_picture(seed, size=(500, 400)):
    file = io.BytesIO()
    Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3)).save(file, "JPEG")
    return file.getvalue()


def write_pictures(directory, count):
    directory.mkdir()
    for index in range(count):
        (directory / f"picture {index}.jpg").write_bytes(generate_picture(f"{directory.name}{index}"))
    return directory


def write_matches(path, count):
    rng = random.Random(0)
    pairs = (rng.sample(range(200), 2) for _ in range(count))
    path.write_text("left,right,winner\n" + "".join(f"Team {a},Team {b},left\n" for a, b in pairs))
    return path


def encode_multipart(data, name="file.bin"):
    """Return the body and headers of a multipart form with one file."""
    part_header = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
    return part_header.encode() + data + b"\r\n--edge--\r\n", {
        "Content-Type": "multipart/form-data; boundary=edge"
    }


def create_admin_token(site):
    """Create a superuser with an API token, and return its Authorization header."""
    site.run_python(
        "user = User.objects.create(username='admin', is_staff=True, is_superuser=True)\n"
        "Token.objects.create(user=user, name='stress', digest=Token.compute_digest('stress'))"
    )
    return {"Authorization": "Bearer stress"}


def list_process_ids(server):
    """Return the IDs of all processes in the process group of `server`."""
    process_ids = []
    for stat_path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat_path.read_text().rpartition(")")[2].split()[2]) == server.process.pid:
                process_ids.append(int(stat_path.parent.name))
    return process_ids


def measure_memory_mb(server, status_field="VmRSS"):
    """Return `status_field` from /proc/PID/status, in MB, for each process of `server`."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in list_process_ids(server))
    return [int(status.partition(f"{status_field}:")[2].split()[0]) / 1024 for status in statuses]
