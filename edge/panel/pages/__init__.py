"""One module for each page. Each lists its addresses, and who may use them, in ROUTES."""
