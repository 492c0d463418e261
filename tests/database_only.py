"""A pytest plug-in that deselects tests that do not use the test database, as no backend affects them."""


def pytest_collection_modifyitems(config, items):
    def needs_database(item):
        return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)

    config.hook.pytest_deselected(items=[item for item in items if not needs_database(item)])
    items[:] = filter(needs_database, items)
