"""Structured logs."""

import logging
from datetime import UTC, datetime

import msgspec

# What every record has, and objects that libraries attach.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "request", "color_message", "websocket", "data"}


class JsonFormatter(logging.Formatter):
    """One JSON object a line, with whatever was passed as `extra`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _NOT_FIELDS and value != ""},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line, enc_hook=str).decode()


class TextFormatter(logging.Formatter):
    """For a person at a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(record).items() if name not in _NOT_FIELDS]
        return " ".join([f"{record.levelname.lower()}:", record.getMessage(), *fields])
