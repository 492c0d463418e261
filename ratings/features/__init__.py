"""Optional feature packages that add board types through `ratings.board_types`. Core modules never import
these packages.
"""
