"""Find the copies in a collection, from its thumbnails alone."""
