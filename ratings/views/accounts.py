"""Views for logging in, logging out and changing a password."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import authenticate
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView, PasswordChangeView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse_lazy
from django.utils.translation import gettext as _


class AccountView(LogoutView):
    """Shows the current user's account page on GET, and logs the user out on POST."""

    http_method_names = ["get", "head", "post"]
    template_name = "accounts/logout.html"


class PasswordForm(PasswordChangeForm):
    request: HttpRequest

    def clean_old_password(self) -> str:
        """Check the password through the login backend, so that its rate limit applies here too."""
        password: str = self.cleaned_data["old_password"]
        if not authenticate(self.request, username=self.user.get_username(), password=password):
            raise ValidationError(self.error_messages["password_incorrect"], code="password_incorrect")
        return password


class ChangePasswordView(PasswordChangeView):
    form_class = PasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("logout")

    def get_form(self, form_class: Any = None) -> Any:
        form: Any = super().get_form(form_class)
        form.request = self.request
        return form

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, _("Your password has been changed."))
        return super().form_valid(form)


urlpatterns = [
    path("accounts/login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", AccountView.as_view(), name="logout"),
    path("accounts/password/", ChangePasswordView.as_view(), name="password"),
]
