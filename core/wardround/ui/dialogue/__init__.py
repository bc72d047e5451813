"""Dialogues on the app's pages."""
