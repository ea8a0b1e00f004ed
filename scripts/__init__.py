"""Set-up, build and test commands. None of this is in the zip."""
