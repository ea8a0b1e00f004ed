"""Surfaces, their elements, and their instances in the world."""
