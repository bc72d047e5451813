"""The parts of the pages for adjudication."""
