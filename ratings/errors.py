"""Exceptions for rejected requests. Every entry point shows their message to the user unchanged."""

lazy from django.http import HttpResponse


class ApplicationError(Exception):
    """Bad input, or an action that is not allowed now. Nothing was changed."""

    status = 400
    code = "refused"

    def __init__(self, message: str, *, code: str | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status or self.status

    def apply_to_response(self, response: HttpResponse) -> HttpResponse:
        """Set this error's HTTP status and headers on `response`, and return it."""
        response.status_code = self.status
        return response


class RateLimitExceeded(ApplicationError):
    """A rate limit was reached; the same request will work after `retry_after` seconds."""

    status = 429
    code = "too_fast"

    def __init__(self, message: str, *, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    def apply_to_response(self, response: HttpResponse) -> HttpResponse:
        response["Retry-After"] = self.retry_after
        return super().apply_to_response(response)
