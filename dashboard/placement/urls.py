from django.urls import include, path

from dashboard.placement import panels, windows

_of_a_replay = [
    path("summary", panels.summary),
    path("cycles/<int:number>", panels.cycle),
    path("why", panels.why),
    path("gang", panels.gang),
    path("warning", panels.warning),
    path("nodes", panels.nodes),
    path("lanes/pods", windows.pod_lanes),
    path("lanes/agent", windows.agent_lanes),
    path("charts/pools", windows.pool_chart),
    path("charts/pods", windows.pod_chart),
    path("search", windows.search),
]

urlpatterns = [path("r/<id:replay_id>/placement/", include(_of_a_replay))]
