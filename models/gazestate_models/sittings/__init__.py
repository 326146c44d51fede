"""Who took part, which files are theirs, and which trials they did.

Times are in seconds since a recording's first sample.
"""
