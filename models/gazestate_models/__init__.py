"""Samples in, states out. No sockets, threads or clocks."""
