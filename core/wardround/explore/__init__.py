"""The results as SQL: the views, their cache, and the queries behind the Explore page."""
