"""Candidates for many rays of one view, from the screen."""
