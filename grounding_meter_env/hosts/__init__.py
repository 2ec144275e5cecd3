"""Thin adapters for verifiers v0 and v1."""
