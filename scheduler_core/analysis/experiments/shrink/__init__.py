"""Cuts a cluster down to the least that still shows a finding, or one workload's answer."""
