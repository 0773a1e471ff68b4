"""Dask support: agents on workers send events and prompts to the process watching the client."""
