from django.urls import path

from dashboard.security.access import cluster_view, replay_view
from dashboard.sharing import views

urlpatterns = [
    path("api/replays/<id:replay_id>/sharing", replay_view("own", "GET", "PATCH")(views.sharing)),
    path("api/clusters/<id:cluster_id>/sharing", cluster_view("own", "GET", "PATCH")(views.sharing)),
    path("api/replays/<id:replay_id>/export", views.export),
]
