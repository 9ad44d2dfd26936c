"""`cyclescope check`: what a folder of configuration would do to a running cluster."""
