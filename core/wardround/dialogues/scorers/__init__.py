"""What decides whether a reply held: a key, a vote, a rule or a judge."""
