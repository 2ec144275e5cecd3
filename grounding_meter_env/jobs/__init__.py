"""What the command and the Python functions do. Both are thin over this."""
