"""A protocol with its own setting and kind of item, which the package does not know of."""
