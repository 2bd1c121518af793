"""Showing results: a Document of tables and text, and the formats that it can take."""
