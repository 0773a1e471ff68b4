"""The front end for scripts, which asks on the terminal."""
