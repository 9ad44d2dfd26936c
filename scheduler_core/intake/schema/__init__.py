"""From one document to one checked and stripped object."""
