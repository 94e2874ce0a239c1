"""Exact answers: the engines, the planner, work splitting, and the questions on top."""
