"""A team's own questions, chunks and prompt, with and without a false chunk."""
