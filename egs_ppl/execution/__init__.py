"""The only code that knows the device, the memory layout or XLA."""
