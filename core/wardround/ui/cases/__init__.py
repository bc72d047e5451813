"""Writing and editing cases in the app."""
