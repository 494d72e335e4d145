"""One module for each provider's response. They need only the standard library."""
