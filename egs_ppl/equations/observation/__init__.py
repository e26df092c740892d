"""The likelihood of an answer and its response time."""
