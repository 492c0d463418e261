"""The JSON API: a thin layer over voting, results and the ledger."""
