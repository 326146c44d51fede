"""How the two default models are made."""
