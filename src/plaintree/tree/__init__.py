"""The fitted tree: its arrays, its conditions and rules, routing of rows, and its file format."""
