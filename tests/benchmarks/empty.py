"""The baseline: an empty view under the middleware that `startproject` gives, on Facemash's server.

python -m tests.benchmarks.empty PORT THREADS
"""

import sys

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

from facemash.server.web_server import run_server

if not settings.configured:  # a worker loads this file twice
    settings.configure(
        SECRET_KEY="a benchmark",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages")],
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
    )
urlpatterns = [path("", lambda request: HttpResponse())]
application = get_wsgi_application()

if __name__ == "__main__":
    port, threads = map(int, sys.argv[1:])
    run_server("tests.benchmarks.empty:application", host="127.0.0.1", port=port, workers=2, threads=threads)
