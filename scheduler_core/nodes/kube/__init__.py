"""kube-scheduler. Volcano and the autoscaler use its filters and scores too."""
