"""The words and documents in which every answer is given."""
