"""The check before a sitting: will the states work for this person, here?"""
