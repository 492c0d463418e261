"""Photo culling: ranking a user's own pictures, grouping near-duplicates into bursts, and exporting the
top-ranked files.
"""
