"""A compute shader as one more source of candidates, for large batches of rays."""
