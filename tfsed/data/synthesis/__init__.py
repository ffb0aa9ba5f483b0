"""Labeled scenes mixed from clips, backgrounds and generated noise, in NumPy."""
