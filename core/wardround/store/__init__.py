"""What is kept on disk: journals, runs, and the type of every stored record."""
