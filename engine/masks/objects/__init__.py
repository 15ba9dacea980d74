"""Objects that the user has pointed at or named, and following them from frame to frame."""
