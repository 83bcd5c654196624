"""The parts of the default learner: a forest guides one tree, which the real rows then fill."""
