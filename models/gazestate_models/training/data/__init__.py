"""From the trials of sittings to labelled windows and arrays."""
