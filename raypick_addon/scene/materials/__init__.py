"""What materials let through, worked out from their shader nodes."""
