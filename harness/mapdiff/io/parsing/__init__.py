"""Bytes into text, numbers, tables, JSON, XML and images, with errors that give the place."""
