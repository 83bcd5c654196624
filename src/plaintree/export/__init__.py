"""A tree as SQL, Python or ONNX. Each gives the tree's own answer on every row, or is refused."""
