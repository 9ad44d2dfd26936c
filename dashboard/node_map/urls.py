from django.urls import path

from dashboard.node_map import views

urlpatterns = [
    path("r/<id:replay_id>/nodes/topology", views.of_topology),
    path("r/<id:replay_id>/nodes/pods", views.of_pods),
]
