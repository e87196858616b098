"""The report: one self-contained page that says whether the points can stand in for the data. It takes plain data."""
