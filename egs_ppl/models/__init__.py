"""Complete models behind one protocol: the observer, its rivals and user functions."""
