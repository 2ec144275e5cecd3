"""Does the model know when a problem has no single answer?"""
