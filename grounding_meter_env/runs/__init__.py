"""The run loop, the run folder, and other tools' results as records."""
