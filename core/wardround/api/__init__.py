"""The public Python API, which `wardround/__init__.py` exposes."""
