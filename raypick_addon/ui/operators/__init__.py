"""What keys, buttons and menu entries run."""
