"""The rules that give a published figure."""
