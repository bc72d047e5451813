"""One module for each built-in axis, with its operators, and what their operators share."""
