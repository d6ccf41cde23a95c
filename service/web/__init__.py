"""`cv ui`: the local server, its JSON API, and the app's static files."""
