"""Widgets of the Explore, Showcase and Share pages."""
