"""One module for each file format. Each returns a `RawTable`, and imports its library on first use."""
