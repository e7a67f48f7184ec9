"""The audit as one web page that needs no network, font or script."""
