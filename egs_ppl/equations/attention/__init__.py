"""Saliency, selection and stopping."""
