"""Devices and files in, blocks of samples out."""
