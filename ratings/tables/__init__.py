"""Parsing of tabular files into typed columns, and serialization of rows to CSV and JSON."""
