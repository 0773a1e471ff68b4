"""Dask on several hosts: `python -m scripts.dask_hosts`."""
