from django.urls import include, path

from dashboard.whatif import comparing, forks, form, remedies, searches

_of_a_replay = [
    path("compare", comparing.page, name="compare"),
    path("compare/<str:other_id>", comparing.page),
    path("whatif/state", searches.state),
    path("whatif/form", form.whole),
    path("whatif/queue", form.queue),
    path("whatif/yaml", form.as_yaml),
    path("whatif/forks", forks.create),
    path("whatif/fixes", searches.fixes),
    path("whatif/remedies", remedies.follow),
    path("whatif/shrink", searches.shrink),
]

urlpatterns = [path("r/<id:replay_id>/", include(_of_a_replay))]
