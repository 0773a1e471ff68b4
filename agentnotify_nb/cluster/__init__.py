"""Dask. Agents on its workers report to the notebook that watches the client, and ask there."""
