"""Makes the frozen question banks: `python -m generators.questions`."""
