"""Text in, findings out. `session.Session` is the way in."""
