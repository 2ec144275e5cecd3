"""The item banks that ship with the package."""
