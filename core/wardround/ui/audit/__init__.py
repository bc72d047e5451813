"""The Audit page's parts, and what Launch, Live and Explore show of an audit."""
