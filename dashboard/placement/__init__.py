"""The node layer on a replay's page."""
