"""Candidates for any ray, from a tree."""
