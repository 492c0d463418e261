"""The WSGI application."""

import gc
import os
import sys

import django
from django.core.files.storage import storages
from django.core.signals import request_started
from django.db import close_old_connections
from django.urls import get_resolver

os.environ["DJANGO_SETTINGS_MODULE"] = "facemash.settings"
django.setup(set_prefix=False)

from facemash.database.upgrade import acquire_in_use_lock  # noqa: E402
from facemash.http.handler import WSGIApplication  # noqa: E402

acquire_in_use_lock()
request_started.disconnect(close_old_connections)  # it runs at the end of each request too, which is enough
application = WSGIApplication()
storages["default"]  # instantiated now, or concurrent first requests would each create one
get_resolver().reverse_dict  # noqa: B018 - loads every view now, so that the first voter does not wait
gc.freeze()  # so that the garbage collector does not traverse them again
# A vote releases the GIL at each SQL statement while it holds the write lock. If another thread is rendering
# a page or an export, it would wait the default 5 ms each time to reacquire the GIL.
sys.setswitchinterval(0.0005)
