from django.urls import path

from dashboard.explain import views

urlpatterns = [
    path("r/<replay:replay_id>/explain/why", views.why),
    path("r/<replay:replay_id>/explain/prepare", views.prepare),
    path("r/<replay:replay_id>/explain/fairness/<int:number>", views.fairness),
]
