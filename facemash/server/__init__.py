"""The web server and the background job worker."""
