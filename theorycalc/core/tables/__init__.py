"""The one reader of users' tables and text files."""
