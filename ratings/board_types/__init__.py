"""The interfaces through which features extend the core. This package imports no other part of `ratings`."""
