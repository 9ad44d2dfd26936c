from argparse import ArgumentParser

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError


class UserCommand(BaseCommand):
    """A command about one user."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def user(self, username: str) -> User:
        user = User.objects.filter(username=username).first()
        if user is None:
            raise CommandError(f"There is no user {username!r}. `cyclescope manage adduser` makes one.")
        return user
