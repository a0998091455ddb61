from trace_fixtures import ranks, shim  # noqa: F401 - fixtures
