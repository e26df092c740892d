"""The model's equations, as plain JAX functions. Short axes come first and trials last."""
