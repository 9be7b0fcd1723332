"""From a picture file to the rows of its feature groups."""
