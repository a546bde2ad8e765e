"""The facade that every front end uses: commands in, typed events out.

`audit.Audit` runs against a live API. `review.Review` works on what is stored, with the API up or down.
"""
