"""Files to tables, and tables to files. Nothing here needs Lightning."""
