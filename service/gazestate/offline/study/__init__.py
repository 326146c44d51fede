"""`gazestate study`: from recordings and their trials to tables, figures and a report.

In a worker, `participant` joins each person's `scores`, `measures`, `regions` and `exports`.
For the study, `findings` joins `tables`, `exclusions`, `effects`, `checks` and `curves`, and
`result` adds `words`, `methods` and `figures`. `plan` has the user's choices.
"""
