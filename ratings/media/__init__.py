"""Ingestion, conversion and storage of pictures, texts, recordings and PDFs."""
