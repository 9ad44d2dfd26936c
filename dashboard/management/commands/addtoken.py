from typing import Any

from dashboard.identity import new_token
from dashboard.management.users import UserCommand


class Command(UserCommand):
    help = "Make an API token for a user, and print it."

    def handle(self, username: str, **_: Any) -> str:
        return new_token(self.user(username), "Made on the command line")
