"""Who did what in each file, from a path pattern or a manifest."""
