"""Agreement between raters, and failure rates corrected for a judge's errors."""
