"""The words and documents in which every answer is given.

`wording` words counts, lists, amounts and durations, and `outcomes` what became of a workload.
An answer is a `document.Document`. `terminal` and `markdown` render it, `Document.as_data` makes
JSON of it, and the page's renderer is `templates/document/`.
"""
