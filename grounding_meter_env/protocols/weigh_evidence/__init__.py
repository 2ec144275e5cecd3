"""Rows that are safe to train on: keep a known fact, follow a new one, weigh a conflict."""
