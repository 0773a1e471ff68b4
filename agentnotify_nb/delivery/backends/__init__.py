"""The built-in backends that need no notebook, one file each."""
