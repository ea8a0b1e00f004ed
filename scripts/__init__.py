"""Set-up, build and test commands. None of this is in the zip.

The make targets start on Python 3.9, which is what macOS comes with.
"""
