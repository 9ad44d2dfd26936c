"""Questions about a replay that a job answers. Each has a page with a permalink, and a route of the API."""
