"""Runs and stores replays: the command line, the models and the Celery tasks."""
