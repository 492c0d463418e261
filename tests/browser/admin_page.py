"""A page object for the admin, which uses only visible controls."""

import csv

from django.contrib.auth.models import User
from playwright.sync_api import expect


class Organiser:
    def __init__(self, page):
        self.page = page
        self.account = User.objects.create_user("organiser", password="correct horse", is_staff=True)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/admin/")
        page.get_by_label("Username").fill("organiser")
        page.get_by_label("Password").fill("correct horse")
        self.click_control("Log in")
        expect(page.get_by_role("heading", name="Boards", exact=True)).to_be_visible()

    def find_control(self, name):
        button = self.page.get_by_role("button", name=name, exact=True)
        return button.or_(self.page.get_by_role("link", name=name, exact=True)).first

    def click_control(self, name):
        """Click the button or link `name`, and wait for the navigation."""
        with self.page.expect_navigation():
            self.find_control(name).click()

    def open_tab(self, name):
        with self.page.expect_navigation():
            self.page.locator(".tabs").get_by_role("link", name=name).click()

    def assert_text(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def create_board(self, question, *choices):
        self.click_control("New board")
        self.page.get_by_label("Question").fill(question)
        for choice in choices:
            self.page.get_by_role("radio", name=choice).check()
        self.click_control("Create the board")

    def update_settings(self, settings):
        self.open_tab("Settings")
        for label, value in settings.items():
            field = self.page.get_by_label(label)
            field.check() if value is True else field.fill(value)
        self.click_control("Save")
        self.assert_text("The settings are saved.")

    def upload_files(self, files):
        self.click_control("Add items")
        payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        self.page.locator("[type=file]").set_input_files(payloads)
        expect(self.find_control("Done")).to_be_visible()

    def create_invitations(self, label, value):
        """Fill the field `label` with `value`, and return the invitation links by name."""
        self.click_control("Invite people")
        self.page.get_by_label(label).fill(value)
        self.click_control("Make the links")
        return {row["name"]: row["link"] for row in self.download_csv("Download the links")}

    def download_csv(self, name):
        with self.page.expect_download() as download_info:
            self.find_control(name).click()
        with download_info.value.path().open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def get_share_link(self):
        return self.page.get_by_label("Link to share").input_value()
