"""Checks of file structure that FFmpeg omits: it trusts header sizes, and skips damage without a report."""
