"""Browsing: from the displays that a person has picked from, to the one that will tell the most."""
