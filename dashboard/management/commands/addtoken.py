from typing import Any

from dashboard.management.users import UserCommand
from dashboard.security.identity import new_token


class Command(UserCommand):
    help = "Make an API token for a user, and print it."

    def handle(self, username: str, **_: Any) -> str:
        return new_token(self.user(username), "Made on the command line")
