"""The pages and the socket of a recorded cluster."""
