"""Results for other people: reports, slides, showcases, exports and hand-over."""
