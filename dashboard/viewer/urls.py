from django.urls import include, path

from dashboard.viewer import pages, windows
from dashboard.viewer.panels import cycle, overview, quota, reading, summary

_of_a_replay = [
    path("cycles/<int:number>", pages.replay_page, name="cycle"),
    path("panels/summary", summary.summary),
    path("panels/onward", summary.onward),
    path("panels/overview", overview.teams),
    path("panels/cycles/<int:number>", cycle.inspect),
    path("panels/quota", quota.quota),
    path("panels/input", reading.reading),
    path("timeline/state", pages.state),
    path("timeline/activity", windows.activity),
    path("timeline/lanes", windows.lanes),
    path("timeline/shares", windows.shares),
    path("timeline/local-usage", windows.local_usage),
    path("timeline/usage", windows.usage),
    path("timeline/near", windows.near),
    path("timeline/cycles/<int:number>", windows.cursor),
    path("timeline/search", windows.find),
]

urlpatterns = [
    path("", pages.home, name="home"),
    path("examples/<slug:name>", pages.start_example, name="example"),
    path("api/replays/<id:replay_id>/overview", overview.as_data),
    path("r/<id:replay_id>", pages.replay_page, name="replay"),
    path("r/<id:replay_id>/", include(_of_a_replay)),
]
