"""Choosing, setting up and trying models and applications."""
