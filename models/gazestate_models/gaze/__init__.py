"""Where the person looks, and whether they are there and awake."""
