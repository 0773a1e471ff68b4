"""What channels share to reach a server: deadlines, and HTTP."""
