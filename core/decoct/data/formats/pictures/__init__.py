"""Image files to one array of pixels, whether they lie in folders or in a table's column."""
