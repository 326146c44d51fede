"""SMI trackers: iView X over UDP, and any model through the SDK library."""
