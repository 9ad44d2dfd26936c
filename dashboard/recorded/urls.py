from django.urls import include, path

from dashboard.recorded import panels, rewinds

_of_a_replay = [
    path("notice", panels.notice),
    path("summary", panels.summary),
    path("cycles/<int:number>", panels.cycle),
    path("cycles/<int:number>/differences", panels.differences),
    path("rewind", rewinds.rewind),
]

urlpatterns = [path("r/<id:replay_id>/recorded/", include(_of_a_replay))]
