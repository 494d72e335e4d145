"""Files, DataFrames and database tables to `Runs`."""
