from django.urls import include, path

from dashboard.api import clusters as api
from dashboard.clusters import moments, pages

_in_the_api = [
    path("now", api.now),
    path("strip", api.past),
    path("workloads", api.workloads),
    path("replays", api.new_replay),
]
_of_the_page = [
    path("panels", pages.panels),
    path("workloads", pages.search, name="cluster-search"),
    path("workloads/<str:uid>", pages.story, name="cluster-story"),
    path("open", pages.open_stretch, name="cluster-open"),
]

urlpatterns = [
    path("api/clusters", api.clusters),
    path("api/clusters/<id:cluster_id>", api.detail),
    path("api/clusters/<id:cluster_id>/", include(_in_the_api)),
    path("c/<id:cluster_id>", pages.cluster_page),
    path("c/<id:cluster_id>/", include(_of_the_page)),
    path("r/<id:replay_id>/at", moments.moment, name="moment"),
]
