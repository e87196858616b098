"""The ways in: HTTP routes, web page, client and command line."""
