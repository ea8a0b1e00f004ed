"""What a point or a region takes."""
