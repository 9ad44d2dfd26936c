"""Argo Workflows: from a manifest to pods over time."""
