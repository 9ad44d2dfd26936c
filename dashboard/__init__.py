"""The web application."""

import replay  # noqa: F401 (It lets the compiled engine take over before the plain one is imported.)
