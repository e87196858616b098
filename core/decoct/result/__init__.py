"""A result, its stored formats, its report and its export. Importing this loads nothing, for the client's sake."""
