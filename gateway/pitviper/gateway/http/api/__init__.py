"""The JSON API, with one file of routes for each job."""
