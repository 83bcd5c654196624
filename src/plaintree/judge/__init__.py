"""How good a tree is: its accuracy on unseen rows, the size table, and each test's runner-up."""
