"""Reading an eval's results, with one reader for each format."""
