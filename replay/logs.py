"""Structured logs."""

import logging
from typing import Any

from pythonjsonlogger.msgspec import MsgspecFormatter

# What every record has, and objects that libraries attach.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "request", "color_message", "websocket", "data"}


class JsonFormatter(MsgspecFormatter):
    """One JSON object a line, with whatever was passed as `extra`."""

    def __init__(self) -> None:
        super().__init__(
            "%(levelname)s %(name)s %(message)s",
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "exception"},
            reserved_attrs=list(_NOT_FIELDS),
            timestamp="time",
        )

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in log_data.items() if value != ""} | {"level": log_data["level"].lower()}


class TextFormatter(logging.Formatter):
    """For a person at a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(record).items() if name not in _NOT_FIELDS]
        return " ".join([f"{record.levelname.lower()}:", record.getMessage(), *fields])
