"""Whether points are inside: tidying surfaces into shells, and their winding number."""
