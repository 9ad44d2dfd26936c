"""Changes that would admit a workload or end a finding, and the replays that prove them.

`candidates` is the one generator of changes, with its sorts of change in `obstacles`, `quota`,
`finishing` and `pods`. `proof` replays a candidate against a goal, `search` does so for all that a
budget allows, and `patches` writes what to run. `one_click` offers changes with no proof at all.

To add a sort of change, have `candidates` yield a `Candidate` for it. Its patch follows from
the objects that it replaces.
"""
