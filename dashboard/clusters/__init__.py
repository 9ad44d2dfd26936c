"""The page, the routes and the socket of a recorded cluster."""
