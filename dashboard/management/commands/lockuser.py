from argparse import ArgumentParser
from typing import Any

from dashboard.management.users import UserCommand


class Command(UserCommand):
    help = "Shut a user out, sessions and tokens included. Their replays stay, shared as they were."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--undo", action="store_true", help="let the user in again")

    def handle(self, username: str, undo: bool, **_: Any) -> str:
        user = self.user(username)
        user.is_active = undo
        user.save()
        return f"{'Unlocked' if undo else 'Locked'} {username}."
