"""Trains a small model on `weigh-evidence` and on two controls: python -m benchmarks.training"""
