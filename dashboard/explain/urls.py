from django.urls import path

from dashboard.explain import views

urlpatterns = [
    path("r/<id:replay_id>/explain/why", views.why),
    path("r/<id:replay_id>/explain/prepare", views.prepare),
    path("r/<id:replay_id>/explain/fairness/<int:number>", views.fairness),
]
