"""Reading journals back: queries, tables and replay."""
