"""What is asked: items of any kind, read from a user's file or from a bank."""
