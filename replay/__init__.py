"""Runs and stores replays: the command line, the models and the Celery tasks."""

__version__ = "0.1.0"
