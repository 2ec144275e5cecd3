"""From records to summaries and comparisons, for any protocol."""
