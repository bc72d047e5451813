"""Dialogues: an attacker mutates cases, a target replies, and a scorer marks each reply."""
