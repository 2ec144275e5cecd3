"""Measure how far a model's answer follows its context."""
