"""Locks, concurrency, retries, budgets and stopping. Nothing here knows any medicine."""
