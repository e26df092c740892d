"""Kernels, adaptation and diagnostics for any hierarchical log density. See docs/sampler.md."""
