"""The bank `evidence`, which is generated from the seed."""
