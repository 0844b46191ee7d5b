"""Reading and writing files of any content: tables, downloads, limits and the cache."""
