"""Runs and stores replays: the command line, the models and the Celery tasks."""

from replay import native

__version__ = "0.1.0"

native.activate()  # Before anything imports the engine.
