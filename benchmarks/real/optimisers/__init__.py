"""Each module has `optimise(server, folder)`, where the folder holds the starting harness."""
