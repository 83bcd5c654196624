"""Showing a tree to a person: text, explanations, pictures and the report."""
