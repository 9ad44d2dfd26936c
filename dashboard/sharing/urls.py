from django.urls import path

from dashboard.sharing import views

urlpatterns = [
    path("api/replays/<replay:replay_id>/sharing", views.sharing),
    path("api/replays/<replay:replay_id>/export", views.export),
]
