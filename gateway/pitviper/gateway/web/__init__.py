"""The web page: static files that use nothing but the JSON API."""
