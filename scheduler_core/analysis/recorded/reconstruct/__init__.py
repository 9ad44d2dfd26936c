"""Puts the past together from what logs, Events and statuses saw of it."""
