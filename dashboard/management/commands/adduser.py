import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import CommandError

from dashboard.management.users import UserCommand


class Command(UserCommand):
    help = "Make an account. The password is asked for, or read from standard input."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--no-password", action="store_true", help="for a script, which will use a token")

    def handle(self, username: str, no_password: bool, **_: Any) -> None:
        user = User(username=username)
        try:
            user.full_clean(exclude=["password"])
            password = None if no_password else _read_password()
            if password is not None:
                validate_password(password, user)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        user.set_password(password)
        user.save()
        self.stdout.write(f"Added {username}.")


def _read_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass()
    if getpass("Password again: ") != password:
        raise CommandError("The passwords differ.")
    return password
