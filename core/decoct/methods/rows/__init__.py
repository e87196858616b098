"""Rows of the user's own columns that keep the data's rules, for both methods to choose among."""
