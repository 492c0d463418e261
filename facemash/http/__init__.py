"""The WSGI handler, middleware and error responses."""
