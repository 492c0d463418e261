from tests.admin.conftest import organiser, staff_client  # noqa: F401
