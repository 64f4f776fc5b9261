"""A user's own table or series as a task."""
