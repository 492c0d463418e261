"""Real servers on loopback, in temporary directories. Each `run_*` context manager stops what it starts.

`python -m tests.servers COMMAND...` runs a command with TEST_DATABASE_URL set to a temporary PostgreSQL.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FACEMASH_COMMAND = [sys.executable, str(ROOT / "manage.py")]
NO_RATE_LIMITS_ENV = {"FACEMASH_VOTER_RATE": "100000000", "FACEMASH_ADDRESS_RATE": "100000000"}
# Loopback is never reached through a proxy that the environment names.
open_url = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
_database_counter = count()
_allocated_ports = set()


class ProgramNotFoundError(Exception):
    """A server program is not installed."""


def find_program(name, package):
    """Return the path of the executable `name`. If it is absent, the error says to install `package`."""
    postgres_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    directories = [os.environ["PATH"], "/usr/sbin", *postgres_directories, ROOT / ".tools/seaweedfs/bin"]
    if path := shutil.which(name, path=os.pathsep.join(map(str, directories))):
        return path
    raise ProgramNotFoundError(f"{name} is not installed; it comes with {package}")


def find_free_port():
    """Return an unused port below the ephemeral range, so that no outgoing connection takes it while its
    server restarts.
    """
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _allocated_ports:
                _allocated_ports.add(port)
                return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, description, timeout_seconds=60, interval_seconds=0.03):
    """Poll `condition` until it is true, or raise a TimeoutError that names `description`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_seconds} s for {description}")
        time.sleep(interval_seconds)


@contextmanager
def create_temp_directory():
    with tempfile.TemporaryDirectory(prefix="facemash-", ignore_cleanup_errors=True) as directory:
        yield Path(directory)


class Server:
    """A process group that can be stopped, killed and started again on the same port."""

    def __init__(self, command, port, log, *, url="", ready=None, stop_signal=signal.SIGTERM, **options):
        self.command, self.port, self.log_file = [str(part) for part in command], port, log
        self.url = url or f"http://127.0.0.1:{port}"
        self.ready = ready or (lambda: is_listening(port))
        self.stop_signal = stop_signal
        self.options = options
        self.process = None

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def start(self, wait=True):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                **self.options,
            )
        if wait:
            self.wait()

    def wait(self):
        wait_until(lambda: self.process.poll() is not None or self.ready(), self.command[0], 120)
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} did not start:\n{self.log[-3000:]}")

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.kill()

    def kill(self):
        """Send SIGKILL to the whole process group, and wait for the port to close."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_until(lambda: not is_listening(self.port), "the port to close")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()


class Site:
    """A data directory and environment on which to run Facemash commands and servers."""

    def __init__(self, data, env=None):
        self.data, self.program = Path(data), FACEMASH_COMMAND
        # Without cached bytecode, each of the many processes that the tests start compiles the whole source.
        excluded_prefixes = ("FACEMASH_", "DJANGO_", "AWS_", "PYTHONDONTWRITEBYTECODE")
        inherited_env = {
            name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
        }
        self.env = {
            **inherited_env,
            "FACEMASH_DATA": str(data),
            "AWS_EC2_METADATA_DISABLED": "true",
            **(env or {}),
        }

    def run(self, *arguments, check=True, **options):
        command = [*self.program, *map(str, arguments)]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=900, **options)
        if check and result.returncode:
            raise RuntimeError(f"facemash {arguments[0]} failed:\n{result.stderr[-3000:]}")
        return result

    def run_python(self, code):
        """Run `code` in `facemash shell`, and return its standard output."""
        return self.run("shell", "-v", "0", "-c", code).stdout.strip()

    def create_server(self, *arguments, workers=2, log=None, **options):
        """Return an unstarted `Server` that runs `facemash serve` with `arguments` on a free port."""
        port = find_free_port()
        command = [*self.program, "serve", "--port", port, "--workers", workers, *arguments]
        log = log or self.data.with_name(f"{self.data.name}-{port}.log")
        server = Server(command, port, log, env=self.env, **options)
        server.site = self
        return server


@contextmanager
def create_site(env=None):
    with create_temp_directory() as directory:
        # Set TMPDIR so that a killed server's temporary files are removed too.
        yield Site(directory / "data", {"TMPDIR": str(directory), **(env or {})})


@contextmanager
def run_facemash(*arguments, env=None, workers=2):
    """Run `facemash serve` with `arguments` on an empty site. Yield a server with `url`, `port`, `log` and
    `site`.
    """
    with create_site(env) as site, site.create_server(*arguments, workers=workers) as server:
        yield server


@contextmanager
def run_postgres(durable=True, persistent_directory=None):
    """Yield a PostgreSQL server with `url`, and `create_database()` to return the URL of a new, empty
    database.

    With `persistent_directory`, named databases are preserved between runs. If `durable` is false, fsync is
    off.
    """
    bin_directory = Path(find_program("initdb", "Debian's postgresql")).resolve().parent
    # PostgreSQL refuses to run as root.
    user_options = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
    with nullcontext(persistent_directory) if persistent_directory else create_temp_directory() as directory:
        if user_options:
            shutil.chown(directory, "postgres")
        data_directory, port = directory / "data", find_free_port()
        initdb_command = [
            bin_directory / "initdb",
            "-D",
            data_directory,
            "-U",
            "facemash",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        if not data_directory.exists():
            subprocess.run(
                [*initdb_command, "--locale=C.UTF-8"],
                check=True,
                capture_output=True,
                cwd=directory,
                **user_options,
            )
        command = [bin_directory / "postgres", "-D", data_directory, "-p", port, "-h", "127.0.0.1", "-k", ""]
        connection_args = ["-h", "127.0.0.1", "-p", str(port), "-U", "facemash"]

        def is_ready():
            return (
                subprocess.run(
                    [bin_directory / "pg_isready", "-q", "-d", "postgres", *connection_args]
                ).returncode
                == 0
            )

        def create_database(name=None):
            name = name or f"site{next(_database_counter)}"
            if not (marker_file := directory / f"{name}.made").exists():
                subprocess.run([bin_directory / "createdb", *connection_args, name], check=True)
                marker_file.touch()
            return f"postgres://facemash@127.0.0.1:{port}/{name}"

        command += [] if durable else ["-F"]
        options = {"ready": is_ready, "stop_signal": signal.SIGINT, "cwd": directory, **user_options}
        with Server(command, port, directory / "log", **options) as server:
            server.url, server.create_database = create_database(), create_database
            yield server


@contextmanager
def run_redis():
    binary, port = find_program("redis-server", "Debian's redis-server"), find_free_port()
    with create_temp_directory() as directory:
        command = [binary, "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", directory]
        with Server(command, port, directory / "log", url=f"redis://127.0.0.1:{port}/0") as server:
            yield server


@contextmanager
def run_seaweedfs():
    """Yield an S3 server with one private bucket. Its `env` holds the FACEMASH_S3_* variables for it."""
    import boto3
    from botocore.config import Config

    binary, port = find_program("weed", "conda-forge's seaweedfs"), find_free_port()
    access_key, secret_key = "facemash", os.urandom(16).hex()
    with create_temp_directory() as directory:
        identity = {
            "name": "a",
            "credentials": [{"accessKey": access_key, "secretKey": secret_key}],
            "actions": ["Admin"],
        }
        (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [binary, "server", f"-dir={directory}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=40"]
        command += ["-master.raftHashicorp", "-volume.preStopSeconds=0", "-volume.minFreeSpace=50MiB"]
        command += ["-s3", f"-s3.config={directory}/s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"]
        command += [
            f"-s3.port={port}",
            f"-s3.port.grpc={find_free_port()}",
            f"-s3.localSocket={directory}/s3",
        ]
        command += [f"-filer.localSocket={directory}/filer"]
        for component in ("master", "volume", "filer"):
            command += [f"-{component}.port={find_free_port()}", f"-{component}.port.grpc={find_free_port()}"]
        options = {
            "stop_signal": signal.SIGKILL,
            "cwd": directory,
            "env": {**os.environ, "TMPDIR": str(directory)},
        }
        with Server(command, port, directory / "log", **options) as server:
            credentials = {
                "aws_access_key_id": access_key,
                "aws_secret_access_key": secret_key,
                "region_name": "us-east-1",
            }
            client = boto3.client("s3", endpoint_url=server.url, config=Config(proxies={}), **credentials)
            client.create_bucket(Bucket="pictures")
            for _ in range(2):  # a new master delays its first writes for about 15 s
                client.put_object(Bucket="pictures", Key="first", Body=bytes(100_000))
            client.delete_object(Bucket="pictures", Key="first")
            server.client = client
            server.env = {
                "FACEMASH_S3_BUCKET": "pictures",
                "FACEMASH_S3_ENDPOINT": server.url,
                "FACEMASH_S3_ACCESS_KEY": access_key,
                "FACEMASH_S3_SECRET_KEY": secret_key,
            }
            try:
                yield server
            finally:
                for path in set(re.findall(r"Unix socket (/tmp/seaweedfs-\S+\.sock)", server.log)):
                    Path(path).unlink(missing_ok=True)


@contextmanager
def run_nginx(*ports, port=None, tls=False):
    """Run deploy/nginx.conf on loopback as a proxy for the nodes on `ports`. With `tls`, the certificate is
    self-signed.
    """
    binary, port = find_program("nginx", "Debian's nginx"), port or find_free_port()
    with create_temp_directory() as directory:
        directory.chmod(0o755)  # as root, its workers run as nobody
        lines = []
        for line in (ROOT / "deploy/nginx.conf").read_text().splitlines():
            if "server 127.0.0.1:8000" in line:
                lines += [line.replace("8000", str(node_port)) for node_port in ports]
            elif "listen 443" in line:
                lines.append(line.replace("443" if tls else "443 ssl http2", f"127.0.0.1:{port}"))
            elif "listen 80" not in line and (tls or "ssl_" not in line):
                lines.append(line.replace("/etc/letsencrypt/live/vote.example.org", str(directory)))
        if tls:
            openssl_args = (
                "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout privkey.pem -out fullchain.pem"
            )
            subprocess.run(
                [find_program("openssl", "openssl"), *openssl_args.split()],
                cwd=directory,
                check=True,
                capture_output=True,
            )
        temp_path_types = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temp_path_directives = "".join(
            f"{path_type}_temp_path {directory}/{path_type};" for path_type in temp_path_types
        )
        main_directives = f"daemon off; pid {directory}/pid; events {{ worker_connections 4096; }}"
        (directory / "conf").write_text(
            "\n".join([main_directives, "http { access_log off;", temp_path_directives, *lines, "}"])
        )
        with Server([binary, "-e", "stderr", "-c", directory / "conf"], port, directory / "log") as server:
            yield server


if __name__ == "__main__":
    try:
        with run_postgres(durable=False) as cluster:
            sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": cluster.url}))
    except ProgramNotFoundError as error:
        sys.exit(str(error))
