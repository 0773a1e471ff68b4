"""The journal, which is also the outbox. docs/journal.md gives the files' format."""
