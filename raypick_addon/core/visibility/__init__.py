"""Whether points and faces are occluded."""
