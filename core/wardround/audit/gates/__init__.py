"""The gates of the strict protocol."""
