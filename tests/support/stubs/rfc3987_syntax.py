"""Hides the real module, which spends over a second building parsers when it is imported.

Jupyter brings it along, and jsonschema then imports it in every process: so do Strands, nbformat
and the server. All that jsonschema loses is its check of the `iri` formats, which nothing here uses.
"""

raise ImportError("The tests hide this module.")
