"""From summaries to the terminal, HTML, plots and CSV."""
