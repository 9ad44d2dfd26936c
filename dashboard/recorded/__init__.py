"""The page's parts for recorded history: how well the engine agrees with it, and rewinding."""
