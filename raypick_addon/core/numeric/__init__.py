"""Arrays, argument checks, errors and progress."""
