from django.urls import path

from dashboard.node_map import views

urlpatterns = [
    path("r/<replay:replay_id>/nodes/topology", views.of_topology),
    path("r/<replay:replay_id>/nodes/pods", views.of_pods),
]
