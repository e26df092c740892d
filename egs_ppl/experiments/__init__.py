"""The trial table, in pandas: reading, validation and observed effects. Nothing here imports JAX."""
