"""From labelled recordings to judged and checked model files. Serving imports none of it."""
