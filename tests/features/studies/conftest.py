from tests.admin.conftest import organiser, staff  # noqa: F401
