"""The endpoint that progress bars poll. Job ids are unguessable, and appear only on authorised pages."""

from uuid import UUID

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from ratings.infra import jobs


@require_safe
@never_cache
def get_job_progress(request: HttpRequest, job_id: UUID) -> JsonResponse:
    job = jobs.get_job_status(job_id)
    if job is None or job.finished:
        return JsonResponse({"finished": True})
    return JsonResponse({"finished": False, "step": job.step, "percent": job.percent})


urlpatterns = [path("jobs/<uuid:job_id>/", get_job_progress, name="job")]
