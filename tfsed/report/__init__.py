"""Visualizations of results: a self-contained web page, and plots."""
