from django.urls import path

from dashboard.answers import changes, history
from dashboard.answers.upgrade import UPGRADE

QUESTIONS = (UPGRADE, history.USAGE, history.STARTS, history.PLAN, changes.CHECK)

urlpatterns = [
    *(route for question in QUESTIONS for route in question.routes()),
    path("api/replays/<id:replay_id>/usage.csv", history.as_csv, name="usage-csv"),
    path("api/replays/<id:replay_id>/changes", changes.create, name="changes"),
]
