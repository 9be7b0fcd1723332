"""What people have written about pictures: in the files, in sidecars, in tables and on web pages."""
