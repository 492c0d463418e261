"""The root URL configuration."""

from django.contrib import admin
from django.urls import include, path
from django_tasks_db.models import DBTaskResult

from facemash.http import body_limits
from facemash.onboarding import first_admin, owner_link

admin.autodiscover()
admin.site.unregister(DBTaskResult)  # jobs are shown on their boards' screens

handler500 = "facemash.http.error_responses.handle_server_error"

urlpatterns = [
    path("api/", include("ratings.api.urls")),
    path("", include("ratings.urls")),
    path("admin/", admin.site.urls),
    path("may-send", body_limits.check_upload_size),
    path("setup/", first_admin.create_first_admin),
    path("sort/<slug:name>/", owner_link.login_owner),
]
