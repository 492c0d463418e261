"""Django settings, configured by the FACEMASH_* environment variables that docs/settings.md lists."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django
import platformdirs
from django.utils.csp import CSP

from facemash.config import data_directory, system_requirements
from facemash.config import environment as env

# The Bradley-Terry fit uses small matrices, and spin-waiting BLAS threads would take CPU time from requests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # a wheel, or a clone


def _compute_checksum(files: Iterable[Path], prefix: str = "") -> str:
    return f"{zlib.crc32(b''.join([prefix.encode(), *map(Path.read_bytes, sorted(files))])):08x}"


DATA_DIR = Path(env.get_string("DATA") or platformdirs.user_data_dir("facemash")).expanduser().resolve()
GIVEN_KEY = env.get_string("SECRET_KEY")
SITE_URL = env.get_origin("URL", "https://vote.example.org")
HOST = env.get_string("HOST", "127.0.0.1")
IN_CONTAINER = env.get_choice("IN_CONTAINER", "no", "yes") == "yes"
PROXIES = env.get_networks("PROXY")
WORKERS = env.get_int("WORKERS", min(os.cpu_count() or 1, 4))
VOTER_RATE = env.get_int("VOTER_RATE", 120)
ADDRESS_RATE = env.get_int("ADDRESS_RATE", 20_000)
LOGIN_RATE = env.get_int("LOGIN_RATE", 10)
LOG_LEVEL = env.get_choice("LOG_LEVEL", "warning", "info").upper()
PICTURE_MODEL = env.get_string("PICTURE_MODEL", "facebook/dinov2-small")
TEXT_MODEL = env.get_string("TEXT_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
_postgres = env.get_postgres_config("DATABASE_URL")
THREADS = env.get_int("THREADS", 6 if _postgres else 8)  # on SQLite, more votes then share each fsync
SLOW_THREADS = max(THREADS - 2, 1)  # for uploads and S3 calls; two are reserved for votes
CACHE_URL = env.get_url("CACHE_URL", ("redis", "rediss", "unix"), "redis://:password@host:6379/0")
_s3: dict[str, Any] = {
    "bucket_name": env.get_string("S3_BUCKET"),
    "endpoint_url": env.get_origin("S3_ENDPOINT", "https://s3.example.org"),
    "region_name": env.get_string("S3_REGION"),
    "access_key": env.get_string("S3_ACCESS_KEY"),
    "secret_key": env.get_string("S3_SECRET_KEY"),
}
if CACHE_URL:
    env.require_extra("CACHE_URL", "redis", "redis")
if any(_s3.values()):
    if not _s3["bucket_name"]:
        raise env.build_setting_error(
            "S3_BUCKET", "must name a private bucket, as other FACEMASH_S3_* settings are given."
        )
    if bool(_s3["access_key"]) != bool(_s3["secret_key"]):
        raise env.build_setting_error("S3_ACCESS_KEY", "and FACEMASH_S3_SECRET_KEY must be set together.")
    env.require_extra("S3_BUCKET", "storages", "s3")
env.reject_misspelled_names()
system_requirements.check_requirements(uses_sqlite=not _postgres)

SECRET_KEY = data_directory.initialize_data_directory(DATA_DIR, GIVEN_KEY)
DEBUG = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if SITE_URL:
    _hostname = urlsplit(SITE_URL).hostname or ""
    ALLOWED_HOSTS.append(f"[{_hostname}]" if ":" in _hostname else _hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
elif HOST not in ("localhost", "127.0.0.1", "::1"):
    ALLOWED_HOSTS = ["*"]  # narrowed by facemash.http.proxy to what only a local network can resolve
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https:")
SECURE_SSL_HOST = urlsplit(SITE_URL).netloc or None
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
# HSTS includeSubDomains and preload affect more than this site, so they are left to the domain owner.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
EMBED_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
}
SECURE_CSP = EMBED_CSP | {"frame-ancestors": [CSP.NONE]}
CSRF_FAILURE_VIEW = "facemash.http.error_responses.handle_csrf_failure"

# Where two features' board types apply to one board, the earlier overrides the later.
FEATURES = [f"ratings.features.{name}" for name in ("studies", "learning", "arena", "culling", "ladder")]
INSTALLED_APPS = [
    "facemash",
    "ratings",
    "ratings.apps.OrganisersConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_tasks_db",
]
# Each board has queues of its own, so any name is allowed.
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": []}}
# Every request passes through these.
COMMON_MIDDLEWARE = [
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "facemash.http.middleware.RequestValidationMiddleware",
    "facemash.http.compression.compress_responses",
]
# Requests for these paths with no session cookie skip PAGE_MIDDLEWARE: see docs/architecture.md.
SHORT_CHAIN_PATHS = [r"/api/", r"/b/[^/]+/(pictures|media)/", r"/b/[^/]+/[a-z]+/rows/"]
PAGE_MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "facemash.http.static_files.StaticFilesMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "facemash.http.middleware.LanguageMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "ratings.actor_middleware.set_session_actor",
    "facemash.http.body_limits.limit_body_size",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
MIDDLEWARE = [*COMMON_MIDDLEWARE, "facemash.http.short_chain.ShortChainMiddleware", *PAGE_MIDDLEWARE]
ROOT_URLCONF = "facemash.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Writers wait for each checkpoint, and SQLite's default 4 MB WAL holds only 80 votes on a large board.
SQLITE_LOG_BYTES = 20_000_000
_PRAGMAS = {
    "journal_mode": "WAL",
    "synchronous": "FULL",
    "fullfsync": "ON",  # on macOS a plain fsync leaves the data in the drive's cache
    "secure_delete": "ON",  # otherwise erased rows would remain in free pages, and so in backups
    "wal_autocheckpoint": 0,  # ratings.infra.database checkpoints, with no writer beside it
    "journal_size_limit": SQLITE_LOG_BYTES,  # so a larger WAL file means that a checkpoint is due
}
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "facemash.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": ";".join(f"PRAGMA {name}={value}" for name, value in _PRAGMAS.items()),
        },
        "TEST": {"NAME": DATA_DIR / "test.sqlite3"},
    }
}
if _postgres:
    _postgres_options = {
        "application_name": "facemash",
        "connect_timeout": 3,
        "prepare_threshold": 5,  # Django's default of None would stop the vote's statements being prepared
        # A server that vanishes without closing its connections is noticed in seconds, not hours.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 15_000,  # keepalives are not sent while a query waits to be acknowledged
        **_postgres.get("OPTIONS", {}),
    }
    DATABASES["default"] = {"CONN_MAX_AGE": None, **_postgres, "OPTIONS": _postgres_options}

MEDIA_ROOT = DATA_DIR / "media"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _s3["bucket_name"]:
    _s3_options = {name: value for name, value in _s3.items() if value}
    STORAGES["default"] = {"BACKEND": "facemash.storage.s3.PrivateS3Storage", "OPTIONS": _s3_options}
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "uploads"  # /tmp is often held in memory
DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000_000

# Static URLs contain a checksum of all files, so they are cached indefinitely and change on upgrade.
_static_files = filter(Path.is_file, (ASSETS / "static").rglob("*"))
STATIC_URL = f"/static/{_compute_checksum(_static_files, django.__version__)}/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_STATIC_PREFIX = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

# Each session stores this path, so renaming the module or class would log everyone out.
AUTHENTICATION_BACKENDS = ["ratings.logins.ThrottledBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
# Both Portuguese variants share our catalogue, but Django has messages and date formats for each.
LANGUAGES = [("en", "English"), ("es", "Español"), ("pt", "Português"), ("pt-br", "Português do Brasil")]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "facemash.server.log_formatter.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # 4xx responses are client errors, so they are logged only if FACEMASH_LOG_LEVEL is info.
        "django.request": {"level": "ERROR" if LOG_LEVEL == "WARNING" else "WARNING"},
        "facemash": {"level": LOG_LEVEL},
        "ratings": {"level": LOG_LEVEL},
    },
}
