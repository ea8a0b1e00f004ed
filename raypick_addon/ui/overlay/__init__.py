"""What is drawn in the viewport, and drawing it."""
