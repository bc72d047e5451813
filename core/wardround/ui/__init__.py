"""Widgets and charts that the pages share. The only package that imports Streamlit."""
