"""The public functions, and result classes that add output methods to the lower layers' records."""
