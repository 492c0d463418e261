"""Admin pages on which superusers manage user accounts and their role: voter, organiser or superuser."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm, UserCreationForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ratings.admin.base import NoLookupAdmin
from ratings.admin.forms import Form, build_radio_choices, get_form_kwargs
from ratings.admin.screens import log_action, render_admin_page
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.models import AuditLogEntry

ROLES = {
    "organiser": ("Organiser", "Creates boards, and runs only their own."),
    "voter": ("Voter", "Can vote on boards that ask for an account."),
    "superuser": ("Superuser", "Runs every board, and adds accounts."),
}

admin.site.unregister([Group, User])


class NewAccountForm(UserCreationForm):  # type: ignore[type-arg]
    role = forms.ChoiceField(
        choices=build_radio_choices(ROLES), initial="organiser", widget=forms.RadioSelect
    )

    groups = Form.groups
    get_sections = Form.get_sections


class AccountForm(UserChangeForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        if self.instance.is_staff and self.cleaned_data["is_superuser"] and not self.cleaned_data["is_staff"]:
            self.add_error("is_staff", "A superuser is always an organiser too.")


class OwnAccountForm(AccountForm):
    """The form for a superuser's own account. Rejects clearing `is_active` or `is_superuser`, which could
    leave the site without a superuser.
    """

    def clean(self) -> None:
        super().clean()
        for name in ("is_active", "is_superuser"):
            if not self.cleaned_data[name]:
                self.add_error(name, "You cannot take this from your own account. Another superuser can.")


@admin.register(User)
class AccountAdmin(NoLookupAdmin, UserAdmin):  # type: ignore[type-arg]
    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = []
    filter_horizontal = []
    fieldsets = [(None, {"fields": ["username", "password", "is_active", "is_staff", "is_superuser"]})]

    @admin.display(description="role")
    def role(self, account: User) -> str:
        return "Superuser" if account.is_superuser else "Organiser" if account.is_staff else "Voter"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Accounts"})

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if role := {"is_staff": "organiser", "is_superuser": "superuser"}.get(db_field.name):
            kwargs["label"], kwargs["help_text"] = ROLES[role]
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_staff or obj.is_superuser
        obj.save()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = OwnAccountForm if obj == request.user else AccountForm
        return super().get_form(request, obj, change=change, **kwargs | {"form": form})

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        changed_field_names = [
            name.lower() for change_record in message for name in change_record["changed"]["fields"]
        ]
        if changed_field_names:
            audit_log.write_entry(obj, f"Changed the account {obj} ({', '.join(changed_field_names)}).")

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for account in queryset:
            audit_log.write_entry(account, f"Deleted the account {account}.")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = NewAccountForm(**get_form_kwargs(request))
        if not form.is_valid():
            context = {"form": form, "submit": "Add the account"}
            return render_admin_page(request, None, "admin/form.html", "New account", context)
        account, role = form.save(commit=False), form.cleaned_data["role"]
        account.is_staff, account.is_superuser = role != "voter", role == "superuser"
        with write_transaction():
            account.save()
            log_action(request, account, f"Added the {role} {account}.")
        return redirect("admin:auth_user_changelist")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Return the delete confirmation page's data, protecting the current user and authors of audit log
        entries.

        Deleting an account would delete its audit log entries. Its votes and boards are kept.
        """
        accounts = list(objs)
        audit_log_authors = AuditLogEntry.objects.filter(user__in=accounts).values("user")
        protection_reasons = [
            f"The history of what {account} did. To lock them out, untick “Active” instead."
            for account in User.objects.filter(pk__in=audit_log_authors)
        ]
        if request.user in accounts:
            protection_reasons.append("Your own account.")
        account_descriptions = [
            f"{account} (their API tokens go too; their votes and boards stay)" for account in accounts
        ]
        return account_descriptions, {"accounts": len(accounts)}, set(), protection_reasons
