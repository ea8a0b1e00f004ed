"""Targets and a view in, elements out: the one pipeline of scripts and clicks alike."""
