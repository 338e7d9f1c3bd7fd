from support.server_fixtures import roomy, serve, server  # noqa: F401 - pytest finds them here
