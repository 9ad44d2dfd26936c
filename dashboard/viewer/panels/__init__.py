"""The side panels, as fragments of HTML."""
